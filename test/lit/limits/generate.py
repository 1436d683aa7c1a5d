"""Prints its arguments, one a line. `COUNT*TEXT` stands for TEXT repeated, in which `@0` counts
from 0 and `@1` from 1, and `\\n` breaks the line."""
import re
import sys

for argument in sys.argv[1:]:
    repeated = re.fullmatch(r"(\d+)\*(.*)", argument)
    count, text = (int(repeated[1]), repeated[2]) if repeated else (1, argument)
    copies = (text.replace("@0", str(i)).replace("@1", str(i + 1)) for i in range(count))
    print("".join(copies).replace("\\n", "\n"))
