"""Topics for the SciPy collection, for study templates that assign topics. They have no qrels."""

from search.topics import Topic

_DESCRIPTIONS_BY_QUERY = {
    "design a digital filter to remove noise from a signal": (
        "You have a noisy recording, and want to design a low-pass filter for it."
    ),
    "test whether two samples come from the same distribution": (
        "You have measured two groups, and want a statistical test of whether they differ."
    ),
    "solve a large sparse system of linear equations": (
        "You need to solve Ax = b, where the matrix is too large to hold in full."
    ),
    "fit a smooth curve through data points": (
        "You want to draw a smooth curve through, or close to, measured points in one dimension."
    ),
    "find the root of a function of one variable": (
        "You want to find where a function of one variable crosses zero."
    ),
    "correlation between two variables": (
        "You want a measure or a test of how strongly two variables go together."
    ),
    "shortest path between nodes of a graph": (
        "You have a road network with distances, and want the shortest routes through it."
    ),
    "compute the integral of a function numerically": (
        "You need the value of a definite integral that has no closed form."
    ),
    "eigenvalues of a symmetric matrix": "You need the eigenvalues of a real symmetric matrix.",
    "minimize a function subject to bounds or constraints": (
        "You want the minimum of a function whose variables must stay within limits."
    ),
    "estimate the power spectrum of a signal": (
        "You want to see how the power of a recorded signal is spread over its frequencies."
    ),
    "smooth an image or detect its edges": (
        "You have a photograph as an array, and want to blur it or to bring out its edges."
    ),
}

TOPICS = [
    Topic(str(topic_number), query, description)
    for topic_number, (query, description) in enumerate(_DESCRIPTIONS_BY_QUERY.items(), 1)
]
