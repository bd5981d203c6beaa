use fleet_sheets::Error;
use jiff::civil::{date, time};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::files::XlsCell::{Number, Text};
use crate::files::{compound, ods, xls, zip};
use crate::{read, rows};

const ODS_HEADINGS: [&str; 2] = [
    r#"office:string-value="Name""#,
    r#"office:string-value="IMEI""#,
];

fn xlsx(fill: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "About this list").unwrap();
    let hidden = book.add_worksheet().set_hidden(true);
    hidden.write_column(0, 0, ["Vehicle", "old"]).unwrap();
    let sheet = book.add_worksheet().write(0, 0, "車両").unwrap();
    fill(sheet.write_row(2, 1, ["車両", "IMEI"]).unwrap()).unwrap();
    book.save_to_buffer().unwrap()
}

fn second_column(file: &[u8]) -> Vec<String> {
    let rows = read(file).unwrap().rows;
    rows.iter().map(|row| row.values[1].to_string()).collect()
}

#[test]
fn xlsx_is_read_from_the_first_visible_sheet_with_the_headings() {
    let day = Format::new().set_num_format("m-d");
    let file = xlsx(|sheet| {
        sheet
            .write_row(3, 1, [101.0, 356307042441013.0])?
            .write_row(5, 1, [1.5, 3.56307e14])?
            .write_row(6, 1, [7.0, 1234567890123456.0])?
            .write_datetime_with_format(7, 1, date(2027, 1, 2), &day)?
            .write(1_048_575, 16_383, "far away")
    });
    let expected = [
        "4: 101|356307042441013",
        "6: 1.5|Rounded",
        "7: 7|Rounded",
        "8: NotText|",
    ];
    assert_eq!(rows(&file), expected);
    assert_eq!(read(&file).unwrap().ignored_columns, ["XFD"]);
}

#[test]
fn merged_cells_count_for_each_of_their_rows() {
    let file = xlsx(|sheet| {
        let sheet = sheet.merge_range(3, 1, 4, 1, "a", &Format::new())?;
        sheet.write_column(3, 2, [1, 2, 3])
    });
    assert_eq!(rows(file), ["4: a|1", "5: a|2", "6: |3"]);
}

#[test]
fn formatted_numbers_are_dates_and_times() {
    let format = |pattern| Format::new().set_num_format(pattern);
    let file = xlsx(|sheet| {
        sheet
            .write_with_format(3, 2, 46447.33333333, &format("yyyy/m/d h:mm"))?
            .write_datetime_with_format(4, 2, time(17, 45, 0, 0), &format("h:mm"))?
            .write_with_format(5, 2, 1.25, &format("[h]:mm"))
    });
    assert_eq!(second_column(&file), ["2027-03-01 8:00", "17:45", "30:00"]);
    let file = ods(&[
        (1, &ODS_HEADINGS),
        (1, &["", r#"office:date-value="2027-03-01T08:00:00""#]),
        (1, &["", r#"office:date-value="2027-03-01""#]),
        (1, &["", r#"office:time-value="PT30H00M00S""#]),
    ]);
    assert_eq!(
        second_column(&file),
        ["2027-03-01 8:00", "2027-03-01 0:00", "30:00"]
    );
}

#[test]
fn xls_and_ods_keep_their_row_numbers() {
    let cells = [
        (2, 1, Text(0)),
        (2, 2, Text(1)),
        (4, 1, Text(2)),
        (4, 2, Number(356307042441013.0)),
    ];
    let expected = ["5: 佐藤号|356307042441013"];
    assert_eq!(rows(xls(&["車両", "IMEI", "佐藤号"], cells)), expected);
    let blank = [r#"table:number-columns-repeated="16384""#];
    let row = [
        r#"office:string-value="佐藤号""#,
        r#"office:value="356307042441013""#,
    ];
    let file = ods(&[
        (2, &blank),
        (1, &ODS_HEADINGS),
        (1, &blank),
        (1, &row),
        (1_048_571, &blank),
    ]);
    assert_eq!(rows(file), expected);
}

#[test]
fn a_small_file_cannot_stand_for_a_vast_table() {
    let long = "語".repeat(4000);
    let wide = r#"office:value="1" table:number-columns-repeated="90""#;
    let mut inflated = zip(&[("xl/workbook.xml", "")]);
    let directory = inflated.windows(4).position(|bytes| bytes == b"PK\x01\x02");
    inflated[directory.unwrap() + 27] = 0x40;
    let files = [
        inflated,
        ods(&[(1_000_000, &[wide])]),
        ods(&[(90_000, &[&format!(r#"office:string-value="{long}""#)])]),
        xls(&[], [(0, 0, Number(1.0)), (65_535, 255, Number(1.0))]),
        xls(&["Name", &long], (0..20_000).map(|row| (row, 0, Text(1)))),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(read(file), Err(Error::TooMuchContent), "{index}");
    }
}

#[test]
fn other_documents_are_refused() {
    assert_eq!(
        read(compound("EncryptedPackage", b"a")),
        Err(Error::Password)
    );
    for file in [
        compound("WordDocument", b"a"),
        zip(&[("word/document.xml", "")]),
    ] {
        assert!(matches!(read(file), Err(Error::Unreadable(_))));
    }
}
