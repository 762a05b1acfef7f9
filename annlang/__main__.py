from annlang.cli import main

main()
