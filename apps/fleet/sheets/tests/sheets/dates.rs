use fleet_sheets::{DateFault, DateOrder, DateReader, Fault, Value};
use jiff::civil::date;

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn shown(reader: &DateReader, value: &Value) -> Result<String, Fault> {
    Ok(reader.read(value)?.unwrap().to_string())
}

#[test]
fn dates_and_times_are_read_as_people_write_them() {
    let forms: [(&str, &[&str]); 6] = [
        (
            "2027-03-01 20:00",
            &[
                "2027/3/1 20:00",
                "2027-03-01T20:00:00",
                "２０２７／３／１　２０：００",
                "2027年3月1日(月) 午後8時",
                "2027年3月1日20時00分",
                "2027年3月1日 星期一 下午8:00",
                "Monday, March 1, 2027 8 p.m.",
                "1-Mar-2027 8:00 PM",
                "46447.8333333",
            ],
        ),
        ("2027-03-01", &["2027年3月1日", "2027.3.1", "20270301"]),
        (
            "8:30",
            &["8:30", "08:30:00", "8:30am", "8点30分", "0.354166667"],
        ),
        ("0:05", &["12:05 AM", "午前0:05"]),
        ("12:05", &["12:05 PM", "午後0:05"]),
        ("25:30", &["25:30", "翌1:30", "次日 01:30"]),
    ];
    let reader = DateReader::new(None, []);
    for (expected, forms) in forms {
        for form in forms {
            assert_eq!(shown(&reader, &text(form)), Ok(expected.into()), "{form}");
        }
    }
    assert_eq!(shown(&reader, &Value::Number(0.25)), Ok("6:00".into()));
    let zoned = reader.read(&text("2027-03-01T08:00+09:00"));
    assert_eq!(zoned.unwrap().unwrap().offset, Some(jiff::tz::offset(9)));
}

#[test]
fn what_is_not_certain_is_refused() {
    let reader = DateReader::new(None, []);
    let unknown = Err(Fault::Date(DateFault::UnknownForm));
    let forms = [
        "8", "1", "8.30", "0.30", "830", "3/1", "48:00", "8:60", "13:00 AM", "PM", "Mon", "inf",
    ];
    for form in forms {
        assert_eq!(shown(&reader, &text(form)), unknown, "{form}");
    }
    let no_day = Err(Fault::Date(DateFault::NoSuchDay));
    assert_eq!(shown(&reader, &text("2027/2/29 8:00")), no_day);
}

#[test]
fn an_ambiguous_date_needs_an_order() {
    let (early, late) = (text("01/02/2027"), text("13/02/2027 8:00"));
    let either = DateFault::Either(date(2027, 2, 1), date(2027, 1, 2));
    let read = |order, values| shown(&DateReader::new(order, values), &early);
    assert_eq!(read(None, vec![&early]), Err(Fault::Date(either)));
    assert_eq!(read(Some(DateOrder::Mdy), vec![]), Ok("2027-01-02".into()));
    assert_eq!(read(None, vec![&early, &late]), Ok("2027-02-01".into()));
    let unfit = Fault::Date(DateFault::NotInOrder(DateOrder::Mdy));
    let american = DateReader::new(Some(DateOrder::Mdy), [&late]);
    assert_eq!(shown(&american, &late), Err(unfit));
}
