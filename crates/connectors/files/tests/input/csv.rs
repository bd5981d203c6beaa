//! CSV, as programs write it and as people save it.

use std::collections::BTreeMap;

use rainband::Tuple;
use rainband::files::Csv;
use serde::{Deserialize, Serialize};

use super::*;

type Map = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    item: String,
    unit_price: f64,
    paid: Option<bool>,
}

pub fn sale(item: &str, unit_price: f64, paid: Option<bool>) -> Sale {
    Sale {
        item: item.into(),
        unit_price,
        paid,
    }
}

fn read<T: Tuple>(bytes: impl AsRef<[u8]>, options: Csv) -> Result<Read<T>, String> {
    let scratch = Scratch::new();
    let source = in_pieces(lines([scratch.file("input", bytes)]), 7).csv_with(options);
    scratch.read(source, 2).map_err(|error| error.to_string())
}

fn causes<T>(read: &Read<T>) -> Vec<&str> {
    let causes = read
        .letters
        .iter()
        .map(|letter| letter.cause.split_once("input:").unwrap().1);
    causes.collect()
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let clean = "item,unit_price,paid\ntea,1.5,true\nrôti,2,\n";
    let utf16 = (BOM.to_string() + clean)
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        clean.into(),
        BOM.to_string() + clean.replace('\n', "\r\n").trim_end(),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', ", "),
        clean.replace('\n', ",,\n"),
        format!("sep=:\n{}", clean.replace(',', ":")),
        format!(
            "Sales, \"May\n\nItem;;\n{}",
            clean.replace(',', ";").replace('\n', "\n;;;\n\n")
        ),
        format!(
            "{BOM}\"Paid\",\" Unit\nPrice \",note,ITEM\nTRUE, 1.5 ,,\"tea\"\n,2,\"a,\"\"b\",rôti"
        ),
        "item,unit_price,paid\ntea,1.5,true\nitem,unit_price,paid\nrôti,2,\n".into(),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([gzip(clean), utf16])
    {
        let (read, text) = (
            read::<Sale>(&bytes, Csv::new()),
            String::from_utf8_lossy(&bytes),
        );
        let read = read.unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(read.letters, [], "{text:?}");
        assert_eq!(
            read.records,
            [sale("tea", 1.5, Some(true)), sale("rôti", 2.0, None)],
            "{text:?}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_refused_with_the_cause() {
    for (text, cause) in [
        (
            "tea,1.5\nrôti,2\n",
            "no row at the start names the columns item, unit_price, paid",
        ),
        (
            "item,cost,paid\ntea,1,\n",
            "no column `unit_price`, but only item, cost, paid",
        ),
        ("item,unit_price,item\n", "the column `item` twice"),
    ] {
        let error = read::<Sale>(text, Csv::new()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    for (text, cause) in [
        ("Sales\na;b\n1;2\n", "if that is a title, set `skip_lines`"),
        (
            "Sales,,\na,b,c\n1,2,3\n",
            "if that is a title, set `skip_lines`",
        ),
        (
            "# Sales\n# May\na,b\n",
            "if that is a title, set `skip_lines`",
        ),
        ("a;b,c\n1;2,3\n", "the delimiter could be ',' or ';'"),
    ] {
        let error = read::<Map>(text, Csv::new()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let read = read::<Map>(
        "Sales\na;b,c\n1;2,3\n",
        Csv::new().skip_lines(1).delimiter(b';'),
    );
    assert_eq!(
        json!(read.unwrap().records),
        json!([{"a": "1", "b,c": "2,3"}])
    );
}

#[test]
fn decimal_commas_are_never_guessed_and_leave_text_alone() {
    let text = "item;unit_price\n1,2;1,5\na.b;1.234\n";
    let plain = read::<Sale>(text, Csv::new()).unwrap();
    assert!(causes(&plain)[0].ends_with("set `decimal_comma`"));
    let read = read::<Sale>(text, Csv::new().decimal_comma()).unwrap();
    assert_eq!(read.records, [sale("1,2", 1.5, None)]);
    let cause =
        "3: column `unit_price` has \"1.234\", with a point where decimal commas are expected";
    assert_eq!(causes(&read), [cause]);
}

#[test]
fn a_row_of_totals_is_no_data_unless_it_is_asked_for() {
    let data = "Total,tea,1\nTotal,2027-01-04,2\ntotal,,3\nTokyo,,4\nTotal,,\n";
    let text = format!("shop,item,price\n{data}Subtotal:,,6\n,GRAND TOTAL,\"-$1,250.50\"\n");
    let plain = read::<Map>(&text, Csv::new()).unwrap();
    let cause = "the row looks like a total of the others; if it is data, set `keep_totals`";
    assert_eq!(plain.records.len(), 5);
    assert_eq!(
        causes(&plain),
        [7, 8].map(|line| format!("{line}: {cause}"))
    );
    let kept = read::<Map>(&text, Csv::new().keep_totals()).unwrap();
    assert_eq!(kept.records.len(), 7);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let text = b"item,unit_price\n\"a\nb\",1\n\"open,2\nc,3\n\"d\",4\ne\nf,5,6\ncaf\xe9,7\n\"g\"h,8\n\"last,9\ni,10";
    let read = read::<Sale>(text, Csv::new()).unwrap();
    let expected = [("a\nb", 1.0), ("c", 3.0), ("d", 4.0), ("i", 10.0)];
    assert_eq!(
        read.records,
        expected.map(|(item, price)| sale(item, price, None))
    );
    assert_eq!(
        causes(&read),
        [
            "4: a quote is opened and never closed",
            "7: the row has 1 fields, and the header has 2",
            "8: the row has 3 fields, and the header has 2",
            "9: the row is not UTF-8; save the file as UTF-8",
            "10: text follows a closing quote; double a quote inside quotes",
            "11: a quote is opened and never closed",
        ]
    );
}

#[test]
fn an_open_quote_is_given_up_at_the_size_limit() {
    let row = format!("{},1\n", "x".repeat(1 << 20));
    let text = format!("item,unit_price\n\"open,0\n{}closed\",2\n", row.repeat(18));
    let read = read::<Sale>(text, Csv::new()).unwrap();
    assert_eq!(causes(&read), ["2: a quote is opened and never closed"]);
    assert_eq!(read.records.len(), 19);
}

#[test]
fn whatever_the_library_writes_is_read_back_over_several_runs() {
    for seed in 0..30 {
        let (scratch, rng) = (Scratch::new(), &mut Rng::with_seed(seed));
        let parts = [
            "a",
            "é",
            "\"",
            ",",
            ";",
            "\n",
            "\r\n",
            "\r",
            " ",
            &"long".repeat(200),
        ];
        let style = [::csv::QuoteStyle::Necessary, ::csv::QuoteStyle::Always][rng.usize(..2)];
        let mut builder = ::csv::WriterBuilder::new();
        let mut writer = builder
            .delimiter(b",;\t"[rng.usize(..3)])
            .quote_style(style)
            .from_path(scratch.path("input"))
            .unwrap();
        for _ in 0..3 {
            let mut item =
                || String::from_iter((0..rng.usize(..6)).map(|_| parts[rng.usize(..parts.len())]));
            let sales = Vec::from_iter((0..400).map(|n| sale(&item(), n.into(), None)));
            sales
                .iter()
                .for_each(|sale| writer.serialize(sale).unwrap());
            writer.flush().unwrap();
            let read = scratch
                .resume(lines([scratch.path("input")]).csv::<Sale>(), 1)
                .unwrap();
            assert_eq!(read.letters, [], "seed {seed}");
            assert!(read.records == sales, "seed {seed}");
        }
    }
}

#[test]
fn a_header_that_was_cut_off_is_read_again() {
    let scratch = Scratch::new();
    let resume = |text| {
        scratch
            .resume(lines([scratch.file("input", text)]).csv::<Sale>(), 1)
            .unwrap()
            .records
    };
    assert_eq!(resume("item,unit_price"), []);
    assert_eq!(
        resume("item,unit_price,paid\ntea,1,true\n"),
        [sale("tea", 1.0, Some(true))]
    );
}
