"""The configuration of a live result page."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clusterstudy.common.config_model import ConfigModel
from study.definition.representation import RepresentationName

ViewKind = Literal["list", "sites", "clusters", "index", "combined"]
CLUSTERED_VIEW_KINDS = ("clusters", "index", "combined")


class ResultPageConfig(ConfigModel):
    views: tuple[ViewKind, ...] = Field(
        ("list",),
        min_length=1,
        description="Any of list, sites, clusters, index and combined. The first is the initial view.",
    )
    interface: str = Field(
        "", max_length=60, description="The interface name in the report. Default: derived from the settings."
    )
    representation: RepresentationName = "grouper"
    page_size: int = Field(20, ge=1, le=1_000, description="The number of results, or sites, per page.")
    linked_titles: bool = Field(True, description="A title in a summary opens its document.")
    zoom: bool = Field(
        False, description="Several groups can be selected and shown in any view. Always on for the index."
    )
    new_queries: bool = Field(
        True, description="Show a search box, unless the query or the result lists are fixed."
    )
    refine: bool = Field(True, description="A cluster's phrases can be added to the query.")
    ad: bool = Field(
        False, description="Show the top three clusters above the list, if they pass ad_threshold."
    )
    ad_threshold: float = Field(
        5,
        ge=0,
        le=10_000,
        description="The sum of the top three cluster scores, divided by the result count, must exceed this.",
    )
    exclusion: Literal["none", "dismiss", "feedback"] = Field(
        "none",
        description="Clusters can be dismissed from the list. With feedback, the rest is reranked.",
    )
    min_potential: float | None = Field(
        None,
        ge=0,
        le=1_000,
        description="Below this clustering potential, only the list and the sites are offered.",
    )

    @model_validator(mode="after")
    def _validate_views(self) -> Self:
        views = ", ".join(self.views)
        if len(set(self.views)) < len(self.views):
            raise ValueError(f"views must not contain duplicates, got [{views}].")
        if self.ad and not {"list", "clusters"} <= set(self.views):
            raise ValueError(f"views must include list and clusters when ad is true, got [{views}].")
        if self.allows_dismissal and "list" not in self.views:
            raise ValueError(f"views must include list when exclusion is {self.exclusion}, got [{views}].")
        if self.ad and self.allows_dismissal:
            raise ValueError(f"exclusion must be none when ad is true, got {self.exclusion}.")
        return self

    @property
    def allows_dismissal(self) -> bool:
        return self.exclusion != "none"

    @property
    def name(self) -> str:
        """The interface name, by which the report groups tasks."""
        if self.interface:
            return self.interface
        features: list[str] = list(self.views)
        if self.zoom:
            features.append("zoom")
        if self.ad:
            features.append("ad")
        if self.allows_dismissal:
            features.append(self.exclusion)
        return " + ".join(features)

    def list_view_kinds(self, *, offers_clusters: bool) -> list[str]:
        kinds: list[str] = [
            kind for kind in self.views if offers_clusters or kind not in CLUSTERED_VIEW_KINDS
        ]
        return kinds or ["list"]
