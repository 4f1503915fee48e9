"""Each module here offers a Typer `app`. It imports the library inside its commands, so that --help is quick."""
