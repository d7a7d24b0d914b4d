"""The site's templates. They render Markdown, maths and code as the feedback pages do."""

import functools

import jinja2

from bplab.classroom import markup


def markdown(source: str) -> str:
    """As HTML. The text is the course's own, so it is not sanitised as a student's is."""
    return markup.unsanitised(source)


@functools.cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("bplab.site")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters.update(markdown=markdown, python=markup.python)
    return environment.get_template(f"{name}.html")
