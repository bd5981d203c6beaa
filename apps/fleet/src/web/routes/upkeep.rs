//! The export and the removal of a company.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::master::{Id, NOBODY};
use crate::office::Role;
use crate::refusal::{Code, insist};
use crate::upkeep;
use crate::web::answer::{Actor, Answer, Noted};
use crate::web::app::App;
use crate::web::catalogue::Routes;
use crate::web::tenant::{Tenant, no_such};

const PIECE_BYTES: u64 = 256 << 10;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::Admin, routes!(export_company))
        .company(Role::Operator, routes!(remove_company))
}

/// A company has one at a time, from when it is begun until it is sent, as each takes room on the disk.
struct Export {
    file: File,
    app: Arc<App>,
    company: Id,
}

impl Export {
    fn begin(app: &Arc<App>, company: Id) -> anyhow::Result<Self> {
        // The system's temporary directory may be in memory.
        let file = match app.home.data.is_dir() {
            true => tempfile::tempfile_in(&app.home.data)?,
            false => tempfile::tempfile()?,
        };
        insist!(
            app.exporting.lock().insert(company),
            Busy,
            "another export of this company is under way"
        );
        Ok(Self {
            file,
            app: app.clone(),
            company,
        })
    }

    fn next_piece(self) -> io::Result<Option<(Vec<u8>, Self)>> {
        let mut piece = Vec::new();
        let length = (&self.file).take(PIECE_BYTES).read_to_end(&mut piece)?;
        Ok((length > 0).then_some((piece, self)))
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.app.exporting.lock().remove(&self.company);
    }
}

/// All of the company's data: master data with its history, records, fixes and users.
#[utoipa::path(get, path = "/export", tag = "companies", responses((status = 200, content_type = "application/zip")))]
async fn export_company(tenant: Tenant) -> Answer<Response> {
    let (app, company) = (&tenant.app, tenant.company());
    let export = Export::begin(app, company)?;
    upkeep::export(&app.home, company, &export.file, &app.is_stopping)?;
    (&export.file).rewind()?;
    let headers = [
        (CONTENT_TYPE, "application/zip".into()),
        (CONTENT_LENGTH, export.file.metadata()?.len().to_string()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"company-{company}.zip\""),
        ),
    ];
    let read = async |export: Export| tokio::task::spawn_blocking(|| export.next_piece()).await?;
    Ok((headers, Body::from_stream(stream::try_unfold(export, read))).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Confirmation {
    /// The company's name, as this cannot be undone.
    name: String,
}

/// Remove the company. Its access and its master data end at once, and its records follow.
#[utoipa::path(delete, path = "/", tag = "operators", params(Confirmation), responses((status = 202)))]
async fn remove_company(
    tenant: Tenant,
    Query(confirmation): Query<Confirmation>,
) -> Answer<Response> {
    let name = tenant.desk.store.view().name_of(tenant.company())?;
    let name = name.ok_or_else(|| no_such("company"))?;
    if confirmation.name != name {
        return Err(Code::Invalid
            .because("`name` must be the company's name")
            .into());
    }
    upkeep::remove_company(&tenant.app.home, tenant.company())?;
    // The gateway is to know before the caller does.
    tenant.app.master(|_| ())?;
    // The company's own audit log goes with it.
    let actor = Actor {
        company: NOBODY,
        name: tenant.caller.actor.clone(),
    };
    let answer = (StatusCode::ACCEPTED, Extension(actor));
    Ok(Noted(json!({ "name": name }), answer).into_response())
}
