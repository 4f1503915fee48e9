from theramark_services.cli.main import main

main()
