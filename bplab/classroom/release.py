"""Make the students' notebooks from the source."""

import copy

from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from bplab.classroom import Refusal
from bplab.classroom.course import SILENT, Course


def release(course: Course) -> None:
    """Rebuild the release folder with nbgrader's own converter."""
    # The converter deletes the old release first, so find errors in the source before it starts.
    names = [lesson.name for lesson in course.lessons]
    config = copy.deepcopy(course.config)
    config.SaveCells.enabled = False
    directory = CourseDirectory(config=config, assignment_id=course.assignment)
    converter = GenerateAssignment(directory, config=config, log=SILENT)
    converter.force = converter.no_database = True
    try:
        converter.start()
    except NbGraderException:
        raise Refusal(
            f"The release failed. For the details: nbgrader generate_assignment {course.assignment}"
        ) from None
    print(f"Released {len(names)} notebooks to {course.folder('release')}")
