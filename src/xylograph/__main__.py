from xylograph.cli.app import main

raise SystemExit(main())
