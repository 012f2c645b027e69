from matmark.cli import app

app(prog_name="matmark")
