from mcpver.cli.main import run

run()
