//! Those who log in to the pages.

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::json;

use super::print;
use super::scope::Scope;
use crate::language::Language;
use crate::master::{Company, NOBODY, Store};
use crate::office::{Deed, NewUser, Office, PasswordHash, Role, User, random_token};

#[derive(Subcommand)]
pub enum Users {
    /// Add a user, and print a generated password
    Add {
        /// The user's mail address
        email: String,
        /// What the user may do
        #[arg(long)]
        role: Role,
        /// For all but operators
        #[arg(long, value_name = "NAME")]
        company: Option<String>,
        /// [default: the address]
        #[arg(long)]
        name: Option<String>,
        /// Of pages and mail
        #[arg(long, default_value = "en")]
        language: Language,
    },
    /// End a user's sessions and any lock-out, and print a new password
    Reset {
        /// The user's mail address
        email: String,
    },
    /// Show a company's, or else the operators
    List {
        /// The company's name
        #[arg(long, value_name = "NAME")]
        company: Option<String>,
    },
}

impl Users {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let find = |store: Store, company: Option<String>| {
            company.map_or(Ok(NOBODY), |name| {
                store.view().require::<Company>(NOBODY, &name)
            })
        };
        match self {
            Self::Add {
                email,
                role,
                company,
                name,
                language,
            } => {
                let (company, office) = (
                    find(Store::open(&scope.home)?, company)?,
                    Office::open(&scope.home)?,
                );
                let new = NewUser {
                    company,
                    email: &email,
                    name: name.as_ref().unwrap_or(&email),
                    role,
                    language,
                };
                give_password(&office, &office.add_user(&new)?, "create_user", scope)
            }
            Self::Reset { email } => {
                let office = scope.store().and_then(|_| Office::open(&scope.home))?;
                let user = office
                    .find_user(&email)?
                    .with_context(|| format!("there is no user {email}"))?;
                give_password(&office, &user, "set_password", scope)
            }
            Self::List { company } => {
                let company = find(scope.store()?, company)?;
                scope.print(
                    &Office::open(&scope.home)?.users(company)?,
                    "email name role language seen_time",
                )
            }
        }
    }
}

fn give_password(office: &Office, user: &User, action: &str, scope: &Scope) -> Result<()> {
    let password = random_token::<10>()?;
    office.set_password(user.id, &PasswordHash::new(&password)?, None)?;
    let deed = Deed {
        actor: "fleet user".into(),
        address: String::new(),
        action: action.into(),
        path: String::new(),
        details: Some(json!({"email": user.email, "role": user.role})),
        is_refused: false,
    };
    office.note_deed(user.company_id.unwrap_or(NOBODY), &deed)?;
    let login = json!({"email": user.email, "password": password});
    if scope.is_json {
        print::json(&login)
    } else {
        scope.print(&[login], "email password")
    }
}
