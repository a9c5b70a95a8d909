import re
import sys

for line in sys.stdin:
    words = re.findall(r"\w+", line.lower())
    if not words:
        print("reporter:counter:lines,blank,1", file=sys.stderr)
    for word in words:
        print(f"{word}\t1")
