//! Search profiles: named keywords that tilt a ranking.

use serde_json::{Value, json};
use sightline_proto::knowledge::{Bias, ProfileRequest};
use sightline_proto::{Caller, Status};
use sightline_store::now_ms;

use crate::desk::Desk;
use crate::records::{Batch, Profile};
use crate::{Result, Service, merged};

/// The profile, then its ancestors.
fn chain<'a>(profiles: &'a [Profile], name: &str) -> Result<Vec<&'a Profile>> {
    let find = |name: &str| profiles.iter().find(|profile| profile.name == name);
    let own = find(name)
        .ok_or_else(|| Status::not_found(format!("there is no profile `{name}`; list_profiles names them")))?;
    Ok(std::iter::successors(Some(own), |profile| find(profile.parent_profile.as_ref()?))
        .take(profiles.len())
        .collect())
}

impl Service {
    pub async fn bias(&self, caller: &Caller, request: &ProfileRequest) -> Result<Bias> {
        self.greet(caller).await;
        // A search of memory comes through here first.
        self.ensure_memory_indexed(caller).await?;
        let profiles: Vec<Profile> = self.records(caller).all().await?;
        let default = || profiles.iter().find(|profile| Some(&profile.name) == self.default_profile.as_ref());
        let active = profiles.iter().find(|profile| profile.is_active).or_else(default).map(|profile| &profile.name);
        let Some(name) = Some(&request.name).filter(|name| !name.is_empty()).or(active) else {
            return Ok(Bias::default());
        };
        let words: Vec<&str> = chain(&profiles, name)?.iter().map(|profile| profile.keywords.as_str()).collect();
        Ok(Bias { profile: Some(name.clone()), words: words.join(" ") })
    }
}

impl Desk {
    pub async fn create_profile(&self, request: ProfileRequest) -> Result<Value> {
        let (name, profiles): (_, Vec<Profile>) = (request.name.trim().to_owned(), self.records.all().await?);
        if !(1..=120).contains(&name.len()) || !(1..=4000).contains(&request.keywords.trim().len()) {
            return Err(Status::invalid_argument(
                "a profile needs a `name` of up to 120 bytes, and `keywords` of up to 4,000",
            ));
        }
        let parent_profile = Some(request.parent_profile).filter(|parent| !parent.is_empty());
        if let Some(parent) = &parent_profile
            && chain(&profiles, parent)?.iter().any(|ancestor| ancestor.name == name)
        {
            return Err(Status::invalid_argument(format!("`{name}` cannot inherit from itself")));
        }
        let old = profiles
            .into_iter()
            .find(|profile| profile.name == name)
            .unwrap_or(Profile { created_at: now_ms(), ..Profile::default() });
        let (profile, mut batch) = (
            Profile { name, keywords: request.keywords, description: request.description, parent_profile, ..old },
            Batch::default(),
        );
        batch.put(&profile);
        self.records.commit(batch).await?;
        Ok(merged(json!({ "status": "created" }), json!(profile)))
    }

    /// An empty name leaves none active.
    pub async fn switch_profile(&self, request: ProfileRequest) -> Result<Value> {
        let (profiles, mut batch): (Vec<Profile>, _) = (self.records.all().await?, Batch::default());
        if !request.name.is_empty() {
            chain(&profiles, &request.name)?;
        }
        for profile in profiles {
            let is_active = profile.name == request.name;
            batch.put(&Profile { is_active, usage_count: profile.usage_count + i64::from(is_active), ..profile });
        }
        self.records.commit(batch).await?;
        Ok(json!(say!(self.language, "Active profile: {}", "Активный профиль: {}", request.name)))
    }

    pub async fn get_profile(&self, request: ProfileRequest) -> Result<Value> {
        let profiles: Vec<Profile> = self.records.all().await?;
        let chain = chain(&profiles, &request.name)?;
        Ok(merged(
            json!(chain[0]),
            json!({ "inheritance_chain": chain.iter().map(|profile| &profile.name).collect::<Vec<_>>() }),
        ))
    }

    pub async fn list_profiles(&self, _: ProfileRequest) -> Result<Value> {
        Ok(json!(self.records.all::<Profile>().await?))
    }
}
