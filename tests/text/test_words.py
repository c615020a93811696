"""Identifiers and languages, as search finds them."""

import pytest


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("C++", "The renderer and its long tail of helpers are written in C++.", "C# tools"),
        ("f#", "The solver and its long tail of helpers are in F#", "Plan F"),
        ("192.168.4.7", "The printer that nobody uses any more is at 192.168.4.7.", "Use 192.168.7.4"),
        ("1.21.3", "We are held on v1.21.3 by the old plugin", "Tried 1.3.21"),
        ("--dry-run", "Before any migration of the shared schema, pass --dry-run", "Run dry"),
        ("--no-cache", "The image builds cleanly only when given --no-cache", "Cache layers"),
        (".env", "Secrets for a local machine go in .env at the top", "Env matters"),
        ("order_item", "The big table of the shop is called order_item", "Item order"),
        ("utf encoding", "Files are saved as UTF8", "Unrelated"),
        ("python 3.12", "The floor is 3.12.4 for now", "Try 3.1 or 12.3"),
        ("ฐานข้อมูล", "ต้องสำรองฐานข้อมูลก่อนอัปเกรด", "ข้อความแจ้งเตือนยาวเกินไป"),
        ("किताबें", "यह किताब पुरानी है", "कितना ताप है"),
        ("миграция", "Перед миграцией сделайте копию", "Мир тесен"),
        ("зеленый", "Кнопка стала зелёной", "Кнопка стала синей"),
        ("σύνδεσης", "Η ΣΥΝΔΕΣΗ απέτυχε", "Άλλο θέμα"),
        ("lodz resume", "Biuro w Łodź: résumé", "Unrelated"),
        ("שלום", "שָׁלוֹם עולם", "ערב טוב"),
    ],
)
def test_the_right_memory_comes_first(folder, query, right, wrong):
    for text in (right, wrong):
        folder.memory.add(text)
    best, *others = folder.memory.search(query)
    assert best.memory.content == right
    assert all(other.score < 0.8 * best.score for other in others)


def test_a_thai_prompt_reaches_its_memory_and_no_other(folder):
    folder.memory.add("ต้องสำรองฐานข้อมูลก่อนอัปเกรด")
    assert "สำรอง" in folder.memory.hook("", prompt="ช่วยอัปเกรดฐานข้อมูลหน่อย")
    assert folder.memory.hook("", prompt="ขอบคุณมากครับ") == ""


def test_two_letter_words_keep_their_ending(folder):
    folder.memory.add("The js bundle needs os support")
    folder.memory.add("Press j, then o")
    assert folder.found("js") == folder.found("os") == ["The js bundle needs os support"]
