import pytest

from vvad_ros.core.csv_files import read_table
from vvad_ros.errors import VvadError

SPANS, CLIPS = ["file", "start", "end"], ["file", "person"]
HEAD = "file,start,end,note\n"


def read(folder, text, required=SPANS):
    (folder / "bag").mkdir(exist_ok=True)
    (folder / "t.csv").write_bytes(text.encode())
    return read_table(folder / "t.csv", required)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("text", "line"),
    [
        (HEAD + 'a,1,2,"hello\na,3,4,\n', 2),
        (HEAD + 'a,1,2,\na,3,4,"in the last row', 3),
        (HEAD + 'a,1,2,"hello\na,3,4,\na,5,6,bye"\na,7,8,', 2),
        (HEAD + 'a,1,2,"hello\na,3,4,"a real note"\n', 2),
        (HEAD + 'a,1,2,"\na,3,4,"\n', 2),  # ditto marks
        (HEAD + '"a,1,2,\na",3,4,\n', 2),
        (HEAD + 'a,1,2,"two\nlines"\r\na,3,4, "hello\r\na,5,6,\r\n', 4),
        (HEAD + '# seen,"Monday\na,1,2,ok"\n', 2),
        ('file,start,end,note,more\na,1,2,"two\nlines","hello\na,3,4,,\n', 3),
        ('file,start,end,"note\na,1,2,ok"\n', 1),
        ('file,"start,end\na,1,2\n', 1),
        ('\n"Our labels\n' + HEAD + 'a,1,2,ok"\n', 2),
        pytest.param(HEAD + 'a,1,2,"hello\n' + "a,3,4,\n" * 30_000, 2, id="long"),
    ],
)
def test_a_stray_quote_is_refused_at_the_line_where_it_opens(tmp_path, text, line, separator):
    with pytest.raises(VvadError, match=f"line {line}: a quote"):
        read(tmp_path, text.replace(",", separator))


@pytest.mark.parametrize("names", [("a.mp4", "b.mp4"), ("a.mp4", "bag")])
def test_stray_quotes_cannot_take_in_a_clip(tmp_path, names):
    with pytest.raises(VvadError, match="line 2: a quote"):
        read(tmp_path, 'file,person,note\n{},ann,"tall\n{},bo,6"\n'.format(*names), CLIPS)


@pytest.mark.parametrize(
    "note", ["two\nlines", "a list:\n\none, two, three, four\n", 'she says\n"hi", 2 times, 3 ways']
)
@pytest.mark.parametrize("required", [SPANS, CLIPS])
def test_a_spreadsheets_note_may_have_several_lines(tmp_path, note, required):
    cell = '"' + note.replace('"', '""') + '"'
    for text in (
        f'file,start,end,person,"my\nnote"\r\na.mp4,1,2,ann,{cell}\r\nb.mp4,3,4,bo,\r\n',
        f'"my\nnote",file,start,end,person\r\n{cell},a.mp4,1,2,ann\r\n,b.mp4,3,4,bo',
    ):
        rows = read(tmp_path, text, required)
        assert [(r.span(), r.cells["my\nnote"]) for r in rows] == [
            ((1, 2), note.strip()),
            ((3, 4), ""),
        ]


def test_quotes_that_take_in_no_line_are_text(tmp_path):
    rows = read(tmp_path, HEAD + 'a,1,2,6" away\na,3,4,"hello" she says')
    assert [row.span() for row in rows] == [(1, 2), (3, 4)]


def test_a_negative_time_opens_as_older_releases_wrote_it(tmp_path):
    rows = read(tmp_path, HEAD + "a,./-0.100,2\na,-0.1,2")
    assert [row.span() for row in rows] == [(-0.1, 2)] * 2
