//! Frameworks as data. Each row holds in every language. Lists of words have spaces between them.

use crate::facts::ContractKind::{self, *};
use crate::facts::Party::{self, *};
use crate::facts::VIEW_KEY;

pub fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// A call that states a contract.
pub struct Call {
    /// Names of the function or method.
    pub names: &'static str,
    /// The name of the receiver has one of these in it, in any case. With none, any call counts.
    pub on: &'static str,
    /// The contract's name is the named argument or option with one of these keys, or else the argument at `position`.
    pub keys: &'static str,
    pub position: usize,
    pub states: Stated,
}

#[derive(Clone, Copy)]
pub enum Stated {
    Party(ContractKind, Party),
    /// As `Party`, but the name is that of the argument's type.
    ByType(Party),
    /// It renders the template with this start of a key.
    View(&'static str),
}

/// For a name that is only ever given by key.
pub const BY_KEY: usize = usize::MAX;
/// For a name that the receiver was made with.
pub const OF_RECEIVER: usize = usize::MAX - 1;
const BROKER: &str = "producer consumer kafka rabbit queue broker bus channel sqs mq pubsub nats redis";
const TOPIC: &str = "topic topics Topic subject channel routing_key routingKey queue";

const fn call(names: &'static str, on: &'static str, keys: &'static str, position: usize, states: Stated) -> Call {
    Call { names, on, keys, position, states }
}

const fn party(kind: ContractKind, party: Party) -> Stated {
    Stated::Party(kind, party)
}

pub const CALLS: &[Call] = &[
    call("Getenv LookupEnv getenv GetEnvironmentVariable", "", "key", 0, party(Env, Consumes)),
    call("get pop setdefault fetch var var_os", "environ env", "", 0, party(Env, Consumes)),
    call("env", "", "", 0, party(Env, Consumes)),
    // Kafka, NATS, Redis and RabbitMQ. Go's clients take a context first, and AMQP's an exchange.
    call("publish produce Produce ProduceAsync PublishAsync sendToQueue", "", TOPIC, 0, party(Topic, Provides)),
    call("Publish", "", "", 0, party(Topic, Provides)),
    call("publish Publish basic_publish BasicPublish", BROKER, TOPIC, 1, party(Topic, Provides)),
    call("PublishWithContext", "", "", 2, party(Topic, Provides)),
    call("send send_and_wait convertAndSend request Request", BROKER, TOPIC, 0, party(Topic, Provides)),
    call("ProducerRecord", "", "", 0, party(Topic, Provides)),
    call("Writer WriterConfig ProducerMessage Message", "kafka sarama", "Topic", BY_KEY, party(Topic, Provides)),
    call(
        "subscribe psubscribe Subscribe SubscribeSync SubscribeAsync QueueSubscribe ChanSubscribe",
        "",
        "topic topics subject",
        0,
        party(Topic, Consumes),
    ),
    call("Subscribe PSubscribe", "redis rdb", "", 1, party(Topic, Consumes)),
    call(
        "consume Consume basic_consume BasicConsume ConsumePartition KafkaConsumer AIOKafkaConsumer",
        "",
        "queue",
        0,
        party(Topic, Consumes),
    ),
    call("ReaderConfig", "kafka", "Topic GroupTopics", BY_KEY, party(Topic, Consumes)),
    // BullMQ.
    call("Queue", "", "", 0, party(Topic, Provides)),
    call("add addBulk", "queue", "", OF_RECEIVER, party(Topic, Provides)),
    call("Worker", "", "", 0, party(Topic, Consumes)),
    // Celery.
    call("send_task signature", "app celery", "name", 0, party(Task, Consumes)),
    // Spring's events, and MediatR.
    call("publishEvent", "", "", 0, Stated::ByType(Provides)),
    call("Publish", "mediator publisher", "", 0, Stated::ByType(Provides)),
    call("Send", "mediator sender", "", 0, Stated::ByType(Consumes)),
    // Routes by name, in Django, Flask and Starlette.
    call("reverse reverse_lazy redirect resolve_url url_for url_path_for", "", "viewname", 0, party(Url, Consumes)),
    // Templates of Go, gin, echo and Spring.
    call("ExecuteTemplate HTML", "", "", 1, Stated::View(VIEW_KEY)),
    call("Render Lookup ModelAndView setViewName", "", "", 0, Stated::View(VIEW_KEY)),
];

/// Annotations that state a contract: their names, the keys of the contract's name, and what they state.
pub const ANNOTATIONS: &[(&str, &str, Stated)] = &[
    ("KafkaListener RabbitListener JmsListener", "value topics queues destination", party(Topic, Consumes)),
    ("Processor EventPattern MessagePattern", "", party(Topic, Consumes)),
    ("EventListener TransactionalEventListener", "", Stated::ByType(Consumes)),
];

/// Interfaces whose first type argument is a message that the class handles.
pub const HANDLERS: &[(&str, Party)] =
    &[("IRequestHandler", Provides), ("INotificationHandler", Consumes), ("ApplicationListener", Consumes)];

pub const METHODS: [&str; 7] = ["get", "post", "put", "delete", "patch", "head", "options"];
/// Calls that make a router. Its own prefix is under one of [`PREFIX_KEYS`].
pub const ROUTER_MAKERS: &str = "APIRouter Blueprint Default DefaultRouter FastAPI Fastify Flask Hono New NewRouter \
    NewServeMux Router SimpleRouter express fastify path re_path url";
pub const PREFIX_KEYS: &str = "prefix url_prefix";
/// Calls that give a router below the prefix in their first argument.
pub const GROUPS: &str = "Group MapGroup Namespace PathPrefix Route basePath namespace resource route scope";
/// Members that give the router which they are taken from.
pub const SAME_ROUTER: &str =
    "Subrouter Use With all configure layer merge nest route_layer routes service urls use with_state wrap";
/// Calls that serve a router below a prefix: their names, and the positions of the prefix and the router.
pub const MOUNTS: &[(&str, Option<usize>, usize)] =
    &[("use nest Mount mount route Route", Some(0), usize::MAX), ("register merge service configure Group", None, 0)];
/// Calls that give a router middleware, or a router with it.
pub const GUARDS: &str = "Use addHook layer route_layer use wrap";
/// What a module is as a router.
pub const MODULE_ROUTERS: [&str; 2] = ["urlpatterns", "default"];
/// A parameter is a router if its type has one of these in it or, with no type, if this is its name.
pub const ROUTER_TYPES: &str = "Router Group ServeMux Echo Engine Express Application FastifyInstance Hono FastAPI Flask ServiceConfig RouteBuilder";
pub const ROUTER_NAMES: &str = "app fastify instance router server";
/// A receiver with one of these in its name is an HTTP client.
pub const CLIENTS: &str = "axios http client api request session ky got template mockmvc";
/// Only HTTP clients have these after a method's name.
pub const REQUEST_ENDS: &str = "AsJsonAsync ForEntity ForObject FromJsonAsync StringAsync";
pub const BASE_URL_KEYS: &str = "baseURL baseUrl base_url prefixUrl";
/// The frameworks in which the path `/` adds a slash to its router's prefix.
pub const KEEP_ROOT_SLASH: &str = "django fastapi flask gin net/http";

/// Calls that fill in a template, which is their receiver or else their first argument.
pub const FORMATTERS: &str = "Format Sprintf format formatted";
/// Calls that give the text of their receiver or first argument, near enough.
pub const SAME_TEXT: &str = "Queue String TrimRight TrimSuffix URI URL Uri as_str create encodeURI into rstrip str strip toString to_owned to_string trim";
pub const PATH_JOINERS: &str = "JoinPath joinURL urljoin urlJoin";
/// Modules whose `join` puts slashes between its arguments.
pub const PATH_MODULES: &str = "path posix posixpath";

/// How generators name what belongs to a gRPC service.
pub const CLIENT_ENDS: &str = "BlockingStub FutureStub CoroutineStub Stub Client Grpc";
pub const SERVER_STARTS: &str = "Unimplemented Register add_";
pub const SERVER_ENDS: &str = "Servicer_to_server Servicer CoroutineImplBase ImplBase Server Base";
/// The ends of the names under which generated modules are imported.
pub const RPC_MODULES: &str = "pb pb2 grpc proto";
/// What stands around a field's name in its accessors.
pub const ACCESSOR_STARTS: &str = "Get Set Has AddAll Add Clear PutAll Put";
pub const ACCESSOR_ENDS: &str = "List Count Map Builder Bytes";
/// Members that give the message or the client which they are taken from.
pub const FLUENT_STARTS: &str =
    "Builder add build clear clone connect get_ref into_inner new put set toBuilder unwrap with";
/// A server often has these beside its service's methods.
pub const HEALTH_METHODS: &str = "Check Watch check watch";
