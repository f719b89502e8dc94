from drivor_ros.cli.main import main

main()
