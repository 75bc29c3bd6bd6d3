//! Sign-in through an identity provider: its JWTs are checked here, and no request goes to it but for its keys.

use anyhow::Context;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Validation, decode, decode_header};
use serde_json::{Value, json};
use sightline_proto::{Scope, Status};
use sightline_settings::{Setting, Settings};

use super::grants::{Grant, User};
use super::issuer::Issuer;

const PUBLIC_URL: Setting =
    Setting::new("SIGHTLINE_PUBLIC_URL", "Where clients reach the gateway, without `/mcp`. OIDC needs it.");
const ISSUER: Setting = Setting::new("SIGHTLINE_OIDC_ISSUER", "The identity provider's issuer URL. Unset: no OIDC.");
const AUDIENCE: Setting = Setting::new(
    "SIGHTLINE_OIDC_AUDIENCE",
    "The `aud` values accepted. Default: the public URL and its MCP endpoints.",
);
const GRANTS: Setting =
    Setting::new("SIGHTLINE_OIDC_GRANTS", "A list of `GROUP=WORKSPACE:SCOPE+SCOPE` and `GROUP=operator`.");
const GROUPS_CLAIM: Setting =
    Setting::new("SIGHTLINE_OIDC_GROUPS_CLAIM", "The claim that lists groups; dots lead into objects.").or("groups");
const SUBJECT_CLAIM: Setting =
    Setting::new("SIGHTLINE_OIDC_SUBJECT_CLAIM", "The claim that names a person in approvals and the audit log.")
        .or("sub");
const LOGIN_SCOPES: Setting =
    Setting::new("SIGHTLINE_OIDC_SCOPES", "The provider's scopes that MCP clients should ask for.");
pub const SETTINGS: &[Setting] = &[PUBLIC_URL, ISSUER, AUDIENCE, GRANTS, GROUPS_CLAIM, SUBJECT_CLAIM, LOGIN_SCOPES];

const CLOCK_SKEW_SECONDS: u64 = 30;

pub struct Oidc {
    issuer: Issuer,
    /// Without a final slash.
    public_url: String,
    audience: Vec<String>,
    grants: Vec<Grant>,
    groups_claim: String,
    subject_claim: String,
    login_scopes: Vec<String>,
}

impl Oidc {
    pub fn new(settings: &Settings) -> anyhow::Result<Option<Oidc>> {
        let Some(issuer) = settings.get(ISSUER) else { return Ok(None) };
        let public_url: url::Url = settings.require(PUBLIC_URL).context("OIDC needs the endpoint's address")?;
        settings.require::<String>(GRANTS).context("with OIDC, nobody could enter")?;
        let grants = settings.list(GRANTS).iter().map(|grant| grant.parse()).collect::<Result<_, _>>();
        Ok(Some(Oidc {
            issuer: Issuer::new(issuer).context("SIGHTLINE_OIDC_ISSUER is invalid")?,
            public_url: public_url.as_str().trim_end_matches('/').to_owned(),
            audience: settings.list(AUDIENCE),
            grants: grants.context("SIGHTLINE_OIDC_GRANTS is invalid")?,
            groups_claim: settings.require(GROUPS_CLAIM)?,
            subject_claim: settings.require(SUBJECT_CLAIM)?,
            login_scopes: settings.list(LOGIN_SCOPES),
        }))
    }

    /// RFC 9728's description of the endpoint at `path`, which is empty or starts with a slash.
    pub fn metadata(&self, path: &str) -> Value {
        let mut metadata = json!({
            "resource": format!("{}{path}", self.public_url),
            "resource_name": "Sightline",
            "authorization_servers": [self.issuer.url],
            "bearer_methods_supported": ["header"],
        });
        if !self.login_scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.login_scopes);
        }
        metadata
    }

    pub fn metadata_url(&self, path: &str) -> String {
        format!("{}/.well-known/oauth-protected-resource{path}", self.public_url)
    }

    pub(super) async fn verify(&self, token: &str, workspace: Option<&str>) -> Result<User, Status> {
        let header = decode_header(token).map_err(|_| refusal("is not a signed JWT"))?;
        let mut validation = Validation::new(header.alg);
        (validation.leeway, validation.validate_nbf) = (CLOCK_SKEW_SECONDS, true);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&self.issuer.url]);
        validation.validate_aud = false;

        let mut cause = ErrorKind::InvalidSignature;
        // A key of another family is never tried, so a public key cannot be passed off as an HMAC secret.
        let keys = self.issuer.keys(header.kid.as_deref()).await?;
        for key in keys.iter().filter(|key| key.family().algorithms().contains(&header.alg)) {
            match decode::<Value>(token, key, &validation).map_err(|error| error.into_kind()) {
                Ok(verified) if !self.is_meant(&verified.claims, workspace) => cause = ErrorKind::InvalidAudience,
                Ok(verified) => return self.user(&verified.claims),
                Err(ErrorKind::InvalidSignature) => {}
                Err(other) => cause = other,
            }
        }
        Err(match cause {
            ErrorKind::ExpiredSignature => refusal("has expired"),
            ErrorKind::ImmatureSignature => refusal("is not valid yet"),
            ErrorKind::InvalidAudience => refusal("is meant for another audience"),
            ErrorKind::InvalidIssuer => refusal("is from another issuer"),
            ErrorKind::MissingRequiredClaim(claim) => refusal(&format!("has no `{claim}` claim")),
            _ => refusal("is not signed by the issuer"),
        })
    }

    /// An endpoint's query only chooses tools and results, so a token for the endpoint with any query is for us.
    fn is_meant(&self, claims: &Value, workspace: Option<&str>) -> bool {
        let ours = self.audiences(workspace);
        let mut spellings =
            strings(&claims["aud"]).into_iter().flat_map(|aud| [aud, aud.split('?').next().unwrap_or(aud)]);
        spellings.any(|aud| ours.iter().any(|own| own == aud))
    }

    fn audiences(&self, workspace: Option<&str>) -> Vec<String> {
        if !self.audience.is_empty() {
            return self.audience.clone();
        }
        let own = workspace.map(|name| format!("/workspaces/{name}/mcp"));
        ["", "/", "/mcp"].into_iter().chain(own.as_deref()).map(|path| format!("{}{path}", self.public_url)).collect()
    }

    fn user(&self, claims: &Value) -> Result<User, Status> {
        let subject = claim(claims, &self.subject_claim).as_str().filter(|subject| !subject.is_empty());
        let subject = subject.ok_or_else(|| refusal(&format!("has no `{}` claim", self.subject_claim)))?;
        let granted = [&claims["scope"], &claims["scp"]].into_iter().flat_map(strings).flat_map(str::split_whitespace);
        let asked: Vec<Scope> =
            granted.filter_map(|name| Scope::parse(name.strip_prefix("sightline:")?).ok()).collect();
        // No token's name has a colon, so the two kinds of subject never meet.
        Ok(User::new(format!("oidc:{subject}"), &strings(claim(claims, &self.groups_claim)), &asked, &self.grants))
    }
}

fn refusal(why: &str) -> Status {
    Status::unauthenticated(format!("the token {why}; sign in again"))
}

/// Some providers name claims by URL, so a name with dots is first tried whole.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |object, key| &object[key]))
}

fn strings(value: &Value) -> Vec<&str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}
