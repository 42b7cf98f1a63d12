"""`python -m lanewise`."""

import sys

from lanewise.commands.main import main

sys.exit(main())
