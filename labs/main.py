"""What `weir lab` runs. The first argument is the path of the weir command itself."""
import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):
        print("weir lab: this needs Python 3.9 or later", file=sys.stderr)
        sys.exit(3)
    sys.path.insert(0, os.path.dirname(__file__))
    from weirlab.command import main

    sys.exit(main(sys.argv[1], sys.argv[2:]))
