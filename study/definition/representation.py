"""The type of a setting that names a cluster representation."""

from typing import Annotated

from pydantic import Field

from clustering import REPRESENTATIONS
from clustering.representations import validate_representation_name
from study.definition.frozen import create_draft_validator

RepresentationName = Annotated[
    str,
    create_draft_validator(validate_representation_name),
    Field(description="How the clusters are shown.", json_schema_extra={"enum": [*REPRESENTATIONS]}),
]
