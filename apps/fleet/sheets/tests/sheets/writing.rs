use std::io::{Cursor, read_to_string};

use calamine::{Data, Reader, Xlsx};
use fleet_sheets::{Cell, Column, Format, Style, Writer};
use jiff::SignedDuration;
use jiff::civil::date;

use crate::read;

fn write(format: Format, columns: &[(&str, Style)], rows: Vec<Vec<Cell>>) -> Vec<u8> {
    let columns = Vec::from_iter(
        columns
            .iter()
            .map(|&(heading, style)| Column { heading, style }),
    );
    let mut writer = Writer::new(format, "運転日報: A&B / 2027", &columns).unwrap();
    rows.into_iter().for_each(|row| writer.push(row).unwrap());
    writer.finish().unwrap()
}

fn each_style(format: Format) -> Vec<u8> {
    let columns = [
        ("車両", Style::Text),
        ("km", Style::Number(1)),
        ("Date", Style::Date),
        ("Start", Style::DateTime),
        ("Driving", Style::Duration),
    ];
    let full = vec![
        "品川営業所の大型トラック".into(),
        (-12.25).into(),
        Cell::Date(date(2027, 3, 1)),
        Cell::DateTime(date(2027, 3, 1).at(6, 0, 0, 0)),
        Cell::Duration(SignedDuration::from_hours(30)),
    ];
    let mut sparse = vec![Cell::Empty; 5];
    sparse[..2].clone_from_slice(&["=1+1".into(), f64::NAN.into()]);
    write(format, &columns, vec![full, sparse])
}

fn sheet_xml(file: &[u8]) -> String {
    let mut zip = zip::ZipArchive::new(Cursor::new(file)).unwrap();
    read_to_string(zip.by_name("xl/worksheets/sheet1.xml").unwrap()).unwrap()
}

#[test]
fn csv_is_as_excel_opens_it() {
    let expected = concat!(
        "\u{feff}\"車両\",\"km\",\"Date\",\"Start\",\"Driving\"\r\n",
        "\"品川営業所の大型トラック\",-12.3,\"2027-03-01\",\"2027-03-01 06:00:00\",\"30:00:00\"\r\n",
        "\"'=1+1\",\"\",\"\",\"\",\"\"\r\n",
    );
    assert_eq!(
        String::from_utf8(each_style(Format::Csv)).unwrap(),
        expected
    );
}

#[test]
fn xlsx_has_real_values_and_no_formula() {
    let file = each_style(Format::Xlsx);
    let range = Xlsx::new(Cursor::new(&file))
        .unwrap()
        .worksheet_range("運転日報")
        .unwrap();
    assert_eq!(range[(1, 1)], Data::Float(-12.25));
    let days = range[1][2..].iter().map(|cell| match cell {
        Data::DateTime(days) => (days.as_f64(), days.is_duration()),
        other => panic!("{other:?}"),
    });
    assert_eq!(
        Vec::from_iter(days),
        [(46447.0, false), (46447.25, false), (1.25, true)]
    );
    assert_eq!(range[2][..2], [Data::String("=1+1".into()), Data::Empty]);
    let xml = sheet_xml(&file);
    assert!(!xml.contains("<f>"));
    for part in [
        r#"state="frozen""#,
        r#"<autoFilter ref="A1:E3"/>"#,
        r#"<col min="1" max="1" width="26."#,
        r#"orientation="landscape""#,
        "&amp;L運転日報: A&amp;&amp;B / 2027",
    ] {
        assert!(xml.contains(part), "{part} in {xml}");
    }
}

#[test]
fn text_comes_back_as_it_was() {
    let awkward = [
        "=SUM(A1)",
        "+81",
        "-1",
        "@a",
        "＝1",
        "'=1",
        "'a",
        "a;=1",
        "\"a\"",
        "a,\"b\"\nc",
        "007",
        "356307042441013",
        "<b>&",
        "_x0041_",
        "𠮷田",
    ];
    // More rows than the widths are taken from.
    let texts = awkward.repeat(20);
    for format in [Format::Xlsx, Format::Csv] {
        let rows = texts.iter().map(|&text| vec![text.into()]).collect();
        let rows = read(write(format, &[("Name", Style::Text)], rows))
            .unwrap()
            .rows;
        let back = rows
            .iter()
            .map(|row| row.values[0].text().unwrap().unwrap());
        assert_eq!(Vec::from_iter(back), texts, "{format:?}");
    }
}
