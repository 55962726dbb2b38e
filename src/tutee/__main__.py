import sys

from tutee.cli.main import main

sys.exit(main())
