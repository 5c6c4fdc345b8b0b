from faultkeep.cli import main

main()
