//! Ways of looking at the vault and its map.

mod doctor;
mod notes;
mod overview;
mod profiles;
mod properties;
mod reports;
mod routes;
mod scan;
mod tags;
