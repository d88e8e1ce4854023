"""The options that several commands take."""

from typing import Annotated

import typer

ClientOption = Annotated[str, typer.Option(help="The client's name.")]
AnyClient = Annotated[str | None, typer.Option(help="One client. Default: all.")]
AnyConnector = Annotated[str | None, typer.Option(help="One connector of the client.")]
AnyCurrency = Annotated[str | None, typer.Option(help="Default: the client's.")]
Start = Annotated[str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="The first day.")]
End = Annotated[str | None, typer.Option("--to", metavar="YYYY-MM-DD", help="The last day, included.")]
RefundBasis = Annotated[str, typer.Option(help="event, or sale to date a reversal as its sale.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
