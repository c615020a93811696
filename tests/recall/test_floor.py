"""An agent is given a memory only on evidence that stands by itself."""

import pytest

from tests.driving import entry, memory_file

LESSONS = [
    "The linker runs out of memory above four parallel jobs",
    "Commit messages start with a verb, and go ahead of the changelog",
    "Webhook signatures are checked with the raw body, never the parsed one",
    "The scheduler drops a job whose cron expression has six fields",
    "Keep the first screen fast: no network calls before it is drawn",
]
TRACE = "".join(
    f'  File "/srv/pkg{n}/part{n}.py", line {n}, in step_{n}\n    return inner{n}(arg{n})\n' for n in range(120)
)


@pytest.fixture
def stocked(folder):
    folder.write(folder.file, memory_file("".join(entry(f"{n:04x}", text) for n, text in enumerate(LESSONS))))
    return folder


def hook(folder, prompt):
    text = folder.memory.hook("", prompt=prompt)
    return [lesson for lesson in LESSONS if lesson in text]


def primed(folder, task):
    return [memory.content for memory in folder.memory.prime(task, budget=2000).memories]


@pytest.mark.parametrize(
    "prompt",
    [
        "sure, go right ahead",
        "cheers, commit that please",
        "fine by me, keep going",
        "paint the settings screen purple and give its buttons rounded corners",
    ],
)
def test_small_talk_and_unrelated_work_bring_nothing_though_search_has_a_best_match(stocked, prompt):
    assert hook(stocked, prompt) == primed(stocked, prompt) == []
    assert stocked.found(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "why do webhook signatures fail?",
        f"{TRACE}\nwhy do webhook signatures fail?",
        f"why do webhook signatures fail?\n{TRACE}",
        f"Look at this:\n{TRACE}so why do our webhook signatures fail?\n{TRACE.replace('pkg', 'lib')}",
        " ".join(TRACE.split()) + " why do webhook signatures fail",
        TRACE * 40 + "why do webhook signatures fail",
    ],
    ids=["alone", "after", "before", "between", "one line", "huge"],
)
def test_a_question_counts_wherever_it_stands_beside_a_pasted_trace(stocked, prompt):
    assert hook(stocked, prompt) == primed(stocked, prompt) == stocked.found(prompt, limit=1) == [LESSONS[2]]


def test_a_pasted_trace_alone_brings_nothing(stocked):
    assert hook(stocked, TRACE) == []


def test_a_subject_that_many_memories_share_still_calls_for_them(folder):
    lessons = (entry(f"{n:04x}", f"Terraform needs setting{n} in region{n} of cluster{n}") for n in range(300))
    folder.write(folder.file, memory_file("".join(lessons)))
    assert len(primed(folder, "terraform")) > 20
    assert 1 <= folder.memory.hook("", prompt="terraform region7").count("### mem-") <= 3


def test_prime_takes_an_ordinary_word_as_a_subject_and_the_hook_does_not(stocked):
    assert (primed(stocked, "commit"), hook(stocked, "commit")) == ([LESSONS[1]], [])


def test_explain_gives_the_reasons_and_the_nearest_miss(stocked):
    pin = stocked.memory.add("Never push to main", tags="foundational")
    task = "the linker fails on the first build"
    briefing, _, explanation = stocked.run("prime", task, "--explain").stdout.partition("Why these:")
    given, _, missed = explanation.partition("Closest without passing")
    assert briefing == stocked.run("prime", task).stdout
    assert f"{pin.id}: pinned" in given
    assert "the words linker" in given
    assert "Keep the first screen" in missed
    assert len(stocked.json("prime", task, "--explain")) == 2


def test_a_credential_typed_by_hand_is_masked_wherever_an_agent_reads(folder):
    token = "ghp_" + "a1B2" * 9
    folder.write(folder.file, memory_file(entry("0001", f"The deploy webhook wants {token} as its bearer")))
    outputs = [
        folder.memory.hook("", prompt="deploy webhook"),
        folder.run("prime", "deploy webhook", "--explain").stdout,
        folder.run("prime", "--focus", "0001").stdout,
        folder.run("prime", "--format", "json").stdout,
        *(folder.run("search", "webhook", "--format", name).stdout for name in ("table", "json", "markdown")),
    ]
    for output in outputs:
        assert "as its bearer" in output
        assert "a1B2" not in output


@pytest.mark.parametrize(
    ("lesson", "small_talk", "question"),
    [
        ("Das Etikett ist zu breit, so dass es klemmt", "danke, das ist gut so", "warum ist das Etikett so breit"),
        ("La etiqueta es muy ancha y se atasca", "gracias, es muy bueno", "por qué se atasca la etiqueta"),
        ("Le ruban est trop large pour une imprimante", "merci, c'est trop", "pourquoi le ruban est large"),
        ("Это так, если этикетка не входит в принтер", "если это так", "почему этикетка не входит"),
    ],
)
def test_each_memory_is_judged_without_the_stop_words_of_its_language(stocked, lesson, small_talk, question):
    stocked.memory.add(lesson)
    assert lesson not in stocked.memory.hook("", prompt=small_talk)
    assert lesson in stocked.memory.hook("", prompt=question)


@pytest.mark.parametrize("word", ["die", "bin", "os", "pod"])
def test_another_languages_stop_word_still_tells_in_english(stocked, word):
    stocked.memory.add("Ich bin nicht der Pod, und die Uhr ist aus")
    lesson = stocked.memory.add(f"The DER file of the MIT build has a {word} in it").content
    assert lesson in primed(stocked, word)
