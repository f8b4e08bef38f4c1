import sys

from bencox.cli import main

sys.exit(main())
