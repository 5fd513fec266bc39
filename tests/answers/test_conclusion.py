import pytest

from reasonlab.answers.conclusion import conclusion_of

GAS = "Which gas is noble?\nA. Oxygen\nB. Neon\nC. Argon"


@pytest.mark.parametrize(
    ("question", "alike", "other"),
    [
        ("", ["10", "10.0", "20/2", "So we get **10**.", r"\boxed{2 \cdot 5}", '{"answer": 10}', "4 + 6 = 10"], "11"),
        ("How many eggs are left?", ["She has 9 eggs left to sell at the market.", "Nine."], "She has 8 eggs."),
        ("", ["12 m", "1200 cm", "Answer: 12 metres"], "12 cm"),
        ("", ["14:30", "2:30 pm"], "2:30 am"),
        ("", ["4 March 1921", "1921-03-04"], "1921-04-03"),
        ("", ["x + 1", r"\boxed{1 + x}"], "x + 2"),
        (GAS, ["B, C", "Answer: C and B"], "B"),
        ("Is 91 prime?", ["No.", "No, since 7 divides it and so does 13."], "Yes"),
        ("What is the capital of Peru?", ["Lima", "It is Lima.", "The capital of Peru is **Lima**."], "Cusco"),
        ("", ["Order 31 shipped", "order 31 shipped."], "Order 31 lost"),
        ("Where is order 31?", ["Order 31 shipped", "Shipped."], "Order 31 was lost"),
    ],
)
def test_spellings_of_one_value_are_the_same(question, alike, other):
    first, *rest, last = (conclusion_of(each, question) for each in [*alike, other])
    assert [first.same_as(each) and each.same_as(first) for each in rest] == [True] * len(rest)
    assert not first.same_as(last)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Ticket 52 is closed and the caller was pleased",
        "Yes, we have refunded your order in full.",
        "Your parcel left at 14:30 and should reach you soon.",
        "We met on 4 March 2020. It rained all day.",
        "Set retries = 3 in the file. Then restart the server and watch the log.",
        "The answer is 18 or 20.",
        "I don't know.",
    ],
)
def test_prose_and_hedges_have_no_conclusion(answer):
    assert conclusion_of(answer, "Write to the customer.") is None
