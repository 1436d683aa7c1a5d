"""Commands that print the MD5 of a few frames after each of ffmpeg's OpenCL filters."""

OWN_KERNELS = """
kernel void negate(write_only image2d_t out, uint frame, read_only image2d_t in) {
  const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, 1 - read_imagef(in, nearest, at));
}
kernel void ramp(write_only image2d_t out, uint frame) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, (at.x + at.y + frame) % 256 / 255.0f);
}"""

SIZE = "size=128x96:rate=5:duration=0.8"


def source(pattern: str = "testsrc2", pixels: str = "yuv420p", label: str = "") -> str:
    return f"{pattern}={SIZE},format={pixels},hwupload{label or ','}"


def download(pixels: str = "yuv420p") -> str:
    return f",hwdownload,format={pixels}"


TWO = source(label="[a];") + source("smptebars", label="[b];") + "[a][b]"
MAPS = (source(label="[a];") + "".join(
    f"color={SIZE},format=gray16,geq={place},hwupload[{axis}];"
    for axis, place in (("x", "W-1-X"), ("y", "Y/2"))) + "[a][x][y]")

# Filter graphs, by the filter's name. `tonemap` needs two-channel images, which PoCL 3.1 lacks.
FILTERS = {
    **{name: f"{source()}{name}_opencl{options}{download()}" for name, options in {
        "avgblur": "=3", "boxblur": "=2:2", "convolution": "=0 -1 0 -1 5 -1 0 -1 0", "deshake": "",
        "dilation": "", "erosion": "", "nlmeans": "=p=3:r=3", "pad": "=160:128:16:16",
        "prewitt": "", "program": "=own.cl:negate", "roberts": "", "sobel": "", "transpose": "",
        "unsharp": ""}.items()},
    "colorkey": source(pixels="rgba") + "colorkey_opencl=red:0.3:0.1" + download("rgba"),
    "openclsrc": "openclsrc=own.cl:ramp:size=128x96:format=yuv420p" + download(),
    "overlay": TWO + "overlay_opencl=32:16" + download(),
    "remap": MAPS + "remap_opencl" + download(),
    "xfade": TWO + "xfade_opencl=duration=0.6:offset=0.1" + download(),
}

# Kernels that are run often enough for the default schedule to split them too.
SPLITTING = {"nlmeans": ("weight_accum",), "avgblur": ("avgblur_horiz", "avgblur_vert")}


def ffmpeg_command(name: str) -> list[str]:
    return ["ffmpeg", "-nostdin", "-loglevel", "error", "-init_hw_device", "opencl=device:0.0",
            "-filter_hw_device", "device", "-filter_complex", FILTERS[name], "-frames:v", "4",
            "-f", "md5", "-"]
