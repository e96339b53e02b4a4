"""Checks documents against docs/openapi.yaml. As a program: contract.py SCHEMA <document"""
import copy
import json
import sys
from pathlib import Path

import jsonschema
import yaml

SOURCE = Path(__file__).resolve().parents[2]
TEXT = (SOURCE / "docs/openapi.yaml").read_text()
OPENAPI = yaml.safe_load(TEXT)

# Clients must allow for keys that come later, but today's server may have none that the file lacks.
CLOSED = copy.deepcopy(OPENAPI["components"])
for closed in CLOSED["schemas"].values():
    closed["additionalProperties"] = False


def validate(document, name):
    schema = {"$ref": f"#/components/schemas/{name}", "components": CLOSED}
    jsonschema.Draft202012Validator(schema).validate(document)


def schema_name(content):
    return content["application/json"]["schema"]["$ref"].split("/")[-1]


def operations():
    for path, methods in OPENAPI["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


if __name__ == "__main__":
    validate(json.load(sys.stdin), sys.argv[1])
