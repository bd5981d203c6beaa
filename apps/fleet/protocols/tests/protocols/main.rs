//! The protocols, as the gateway, the analysis and `fleet decode` use them.

mod fuzz;
mod gateway;
mod jt808_dialogue;
mod jt808_records;
mod osmand;
mod real;
mod settings;
mod teltonika_dialogue;
mod teltonika_records;
mod wire;
