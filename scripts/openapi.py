"""Prints the API's OpenAPI document as YAML."""

import sys

import yaml

from app.routers.api import create_app

yaml.safe_dump(create_app().openapi(), sys.stdout, sort_keys=False, width=110)
