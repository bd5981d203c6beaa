//! Adds up orders by product.

use std::process::ExitCode;

use rainband::aggregate::{count, sum};
use rainband::{Text, files};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    product: Text,
    quantity: u32,
    price: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Total {
    product: Text,
    orders: u64,
    revenue: f64,
}

fn main() -> ExitCode {
    rainband::main(|t| {
        let mut paths = rainband::args();
        if paths.is_empty() {
            paths.push("data/*.csv".into());
        }
        let amount = |order: &Order| f64::from(order.quantity) * order.price;
        t.source("orders", files::lines(paths).csv::<Order>())
            .filter("placed", |order| order.quantity > 0)
            .key_by(|order| &order.product)
            .total_aggregate("totals", (count(), sum(amount)))
            .map("named", |(product, (orders, revenue))| Total {
                product: product.clone(),
                orders: *orders,
                revenue: *revenue,
            })
            .sink("print", files::stdout().json_lines());
    })
}
