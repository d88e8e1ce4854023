"""The commands that keep running: demo, serve and worker."""

from typing import Annotated

import typer

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65_535)]


def demo(port: Port = 8000) -> None:
    """Load three invented brands into a temporary service, print their reports, and keep serving."""
    from app.cli.demo.run import run_demo

    run_demo(port)


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API and the dashboard. With embedded data, it runs the jobs too."""
    from app.cli.services import run_service

    run_service(host, port)


def worker() -> None:
    """Run an arq worker."""
    from app.cli.services import run_worker

    run_worker()
