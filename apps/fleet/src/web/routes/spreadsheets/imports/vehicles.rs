//! Vehicles, with their groups, classes and devices.

use std::collections::HashMap;

use anyhow::Result;
use fleet_protocols::Protocol;
use fleet_sheets::{Cell, Field, Row, Style, folded, plain};

use super::names::{Known, Names};
use super::problem::Problem;
use super::run::{Effect, Run, unless};
use super::{optional, required};
use crate::master::{Class, Device, Edit, Id, NOBODY, Vehicle};
use crate::refusal::Code;
use crate::time::now;

const NAME: usize = 0;
const GROUP: usize = 1;
const CLASS: usize = 2;
const PROTOCOL: usize = 3;
const IDENTITY: usize = 4;

/// Those that are given go before the numbers. In a roster, a bare `Name` is the driver's.
#[rustfmt::skip]
macro_rules! vehicle_headings {
    ($($bare:literal),*) => {
        &[
            "Vehicle", "車両", "车辆", "Vehicle name", "車両名", "车辆名称", $($bare,)*
            "Vehicle number", "Vehicle no", "Truck", "車両番号", "車番", "号車", "车辆编号",
            "Plate", "Plate number", "Number plate", "License plate", "Licence plate",
            "Registration", "ナンバー", "登録番号", "车牌号", "车牌号码", "车牌", "車輛", "車牌",
        ]
    };
}
pub(super) use vehicle_headings;

#[rustfmt::skip]
pub const FIELDS: &[Field] = &[
    required(vehicle_headings!("Name", "名前", "名称")),
    optional(&["Group", "グループ", "分组", "Group name", "Depot", "Branch", "営業所", "所属", "部署", "车队", "部门"]),
    optional(&["Class", "車種", "车型", "Vehicle class", "Vehicle type", "車両区分", "クラス", "车辆类别", "类别", "车辆类型"]),
    optional(&["Protocol", "プロトコル", "协议", "Device protocol", "通信方式", "通信协议"]),
    optional(&[
        "Device identity", "識別番号", "设备标识", "Device ID", "Identity", "IMEI", "Device IMEI", "Device",
        "車載器ID", "デバイスID", "设备ID", "車載器", "車載器番号", "端末ID", "端末番号", "设备", "设备号", "设备编号", "终端号", "终端手机号",
    ]),
];
pub const STYLES: &[Style] = &[Style::Text; FIELDS.len()];

/// Of a vehicle's devices, it has the first.
pub fn present(store: &Edit<'_>, company: Id) -> Result<Vec<Vec<Cell>>> {
    let devices = store.list::<Device>(NOBODY, now())?.into_iter().rev();
    let devices = HashMap::<_, _>::from_iter(devices.map(|(_, name, it)| (it.vehicle, name)));
    let classes = store.list::<Class>(company, now())?.into_iter();
    let classes = HashMap::<_, _>::from_iter(classes.map(|(id, name, _)| (id, name)));
    let row = |(id, name, vehicle): (Id, String, Vehicle)| {
        let (protocol, identity) = devices.get(&id).map(|it| Device::parts(it)).unzip();
        let class = classes.get(&vehicle.class).map(String::as_str);
        Vec::from(
            [
                Some(&*name),
                vehicle.group.as_deref(),
                class,
                protocol,
                identity,
            ]
            .map(Cell::from),
        )
    };
    Ok(store.list(company, now())?.into_iter().map(row).collect())
}

pub fn import(run: &mut Run<'_>) -> Result<()> {
    let (store, company) = (run.store, run.company);
    let (vehicles, mut classes) = (
        Names::<Vehicle>::open(store, company)?,
        Names::open(store, company)?,
    );
    let (mut vehicle_rows, mut device_rows) = (HashMap::new(), HashMap::new());
    run.each_row(|run, row| {
        let name = run.name(row, NAME);
        let name = name.filter(|name| {
            run.once(row, NAME, &mut vehicle_rows, vehicles.key(name))
                .is_some()
        });
        let (group, class) = (run.optional_name(row, GROUP), run.optional_name(row, CLASS));
        let device = read_device(run, row, &mut device_rows)?;
        let (Some(name), Some(group), Some(class), Some(device)) = (name, group, class, device)
        else {
            return Ok(None);
        };
        let class = class.map_or(Ok(NOBODY), |name| class_named(run, &mut classes, name))?;
        let change = |it: &mut Vehicle| {
            if run.has(GROUP) {
                it.group.clone_from(&group);
            }
            if run.has(CLASS) {
                it.class = class;
            }
            Ok(())
        };
        let known = vehicles.find(&name);
        let mut after = known.map(|it| it.version.clone()).unwrap_or_default();
        change(&mut after)?;
        let effect = Effect::of(known.map(|it| &it.version), &after);
        let id = match (known, effect) {
            (Some(known), Effect::Unchanged) => known.id,
            _ => store.set(company, known.map_or(&name, |it| &it.name), None, change)?,
        };
        let Some(device) = device.filter(|it| it.vehicle != id) else {
            return Ok(Some(effect));
        };
        store.fit_device(company, (device.protocol, &device.identity), id, None)?;
        Ok(Some(known.map_or(Effect::Added, |_| Effect::Changed)))
    })
}

fn class_named(run: &Run<'_>, classes: &mut Names<Class>, name: String) -> Result<Id> {
    if let Some(known) = classes.find(&name) {
        return Ok(known.id);
    }
    let id = run
        .store
        .set::<Class>(run.company, &name, None, |_| Ok(()))?;
    classes.add(Known {
        id,
        name,
        version: Class::default(),
    });
    Ok(id)
}

struct NamedDevice {
    protocol: Protocol,
    identity: String,
    /// The one that it is in so far.
    vehicle: Id,
}

/// The inner `None` is a row that names no device.
fn read_device(
    run: &mut Run<'_>,
    row: &Row,
    rows: &mut HashMap<String, u32>,
) -> Result<Option<Option<NamedDevice>>> {
    let (protocol, identity) = match read_identity(run, row) {
        Some(Some(both)) => both,
        other => return Ok(other.map(|_| None)),
    };
    let Some(name) = unless(Code::Invalid, Device::checked_name(protocol, &identity))? else {
        return Ok(run.fail(row, IDENTITY, Problem::BadIdentity(protocol)));
    };
    let id = run.store.find::<Device>(NOBODY, &name)?.unwrap_or(NOBODY);
    // `fit_device` would refuse it too, but a row with another error does not get so far.
    if run
        .store
        .company_of_device(id)?
        .is_some_and(|owner| owner != run.company)
    {
        return Ok(run.fail(row, IDENTITY, Problem::DeviceTaken));
    }
    let vehicle = run
        .store
        .version::<Device>(id, now())?
        .map_or(NOBODY, |it| it.vehicle);
    let first = run.once(row, IDENTITY, rows, name);
    Ok(first.map(|()| {
        Some(NamedDevice {
            protocol,
            identity,
            vehicle,
        })
    }))
}

fn read_identity(run: &mut Run<'_>, row: &Row) -> Option<Option<(Protocol, String)>> {
    let identity = run.text(row, IDENTITY);
    let protocol = match plain(&run.text(row, PROTOCOL)?.unwrap_or_default()).as_str() {
        "" if identity == Some(None) => return Some(None),
        "teltonika" => Protocol::Teltonika,
        "jt808" | "jtt808" | "808" => Protocol::Jt808,
        "osmand" => Protocol::Osmand,
        _ => return run.fail(row, PROTOCOL, Problem::NoProtocol),
    };
    Some(identity?.map(|written| match protocol {
        Protocol::Osmand => (protocol, written),
        // Numbers are typed in full width, and in groups.
        _ => (protocol, folded(&written).replace([' ', '-', ','], "")),
    }))
}
