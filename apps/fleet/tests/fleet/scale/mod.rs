//! The service in parts, on a cluster, against the embedded one.

mod balancer;
mod bed;
mod devices;
mod gateways;
mod input;
mod mongodb;
mod moving;
mod parts;
mod proof;
mod records;
mod site;
