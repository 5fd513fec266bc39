"""The names that published task files give their columns, as `name_key` spells them."""

OURS = ("task", "prompt", "expected", "system")

# A table with one of these is in our own layout, where no other name is given a meaning.
OUR_PROMPTS = ("prompt", "messages")
QUESTIONS = ("question", "question_stem", "problem", "input", "inputs", "instruction", "query")

ANSWERS = (
    "answer",
    "answers",
    "answerkey",
    "answer_key",
    "best_answer",
    "correct_answer",
    "correct_answers",
    "correct_option",
    "expected_answer",
    "expected_output",
    "final_answer",
    "gold",
    "golden_answers",
    "ground_truth",
    "ideal",
    "target",
    "targets",
)
# These two count only where no column has a name from ANSWERS: MATH-500 has both `answer` and `solution`.
WORKED_ANSWERS = ("solution", "output", "completion")
PICKED_OPTIONS = ("answer_index", "answer_idx", "label", "correct")

OPTIONS = ("choices", "options", "endings", "multiple_choice_targets")
SCORED_OPTIONS = "target_scores"
IDS = ("id", "task_id", "question_id", "unique_id")
CONTEXTS = ("context", "passage", "paragraph", "article", "story", "instruction", "input")
