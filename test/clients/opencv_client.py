"""An ordinary OpenCV program. It checks filters on a UMat against the same ones on the host."""
import cv2  # type: ignore[import]
import numpy as np

assert cv2.ocl.useOpenCL(), "OpenCV found no device that it would use"
image = np.random.default_rng(1).integers(0, 256, (240, 320), dtype=np.uint8)
for apply in (
    lambda source: cv2.medianBlur(source, 3),
    lambda source: cv2.erode(source, np.ones((3, 3), np.uint8)),
    cv2.transpose,
):
    np.testing.assert_array_equal(apply(cv2.UMat(image)).get(), apply(image))
