import sys

from rarestrat.cli import main

sys.exit(main())
