//! Queues, consumers and scheduled jobs.

use super::data::has_word;
use super::literals;
use crate::facts::{ContractKind, DefId, EdgeKind, NodeKind, Party, SiteKind, slug};
use crate::python::calls::Call;
use crate::python::definitions::Decorator;
use crate::python::literal;
use crate::tree::Node;
use crate::walk::Walker;

const TOPIC_KEYWORDS: [&str; 7] = ["topic", "topics", "routing_key", "queue", "channel", "subject", "QueueUrl"];
/// `send` and `listen` are too common to count unless their receiver has one of these in its name.
const BROKER_WORDS: [&str; 10] =
    ["producer", "consumer", "kafka", "queue", "broker", "bus", "channel", "sqs", "mq", "pubsub"];

pub fn messaging_call(walker: &mut Walker, call: &Call) {
    let on_broker = || call.receiver().is_some_and(|receiver| has_word(receiver.text(), &BROKER_WORDS));
    let kind = match call.name {
        "publish" | "produce" | "basic_publish" | "enqueue" => EdgeKind::PublishesTo,
        "send" | "send_message" if on_broker() => EdgeKind::PublishesTo,
        "subscribe" | "consume" | "basic_consume" | "register_consumer" | "KafkaConsumer" => EdgeKind::SubscribesTo,
        "listen" if on_broker() => EdgeKind::SubscribesTo,
        "queue_declare" => EdgeKind::References,
        "add_job" if call.literal(1, &["trigger"]) == Some("cron") => return scheduled_call(walker, call),
        _ => return,
    };
    link_topics(walker, walker.here.owner, kind, call);
}

fn link_topics(walker: &mut Walker, from: DefId, kind: EdgeKind, call: &Call) {
    let named = TOPIC_KEYWORDS.iter().find_map(|keyword| call.keyword(keyword));
    // `basic_publish(exchange, routing_key, …)` names its queue second.
    let topics = named.or(call.positional(usize::from(call.name == "basic_publish"))).map(|(node, _)| node);
    let topics =
        topics.filter(|node| literal(*node).is_some() || matches!(node.kind(), "list" | "tuple")).map(literals);
    for topic in topics.into_iter().flatten().filter(|topic| !topic.is_empty() && !topic.contains(' ')) {
        let id = format!("queue::{}", slug(topic));
        let queue = walker.facts.resource(NodeKind::MessageQueue, &id, topic, call.node.lines(), &[("topic", topic)]);
        walker.facts.edge(from, kind, queue, call.node.line());
    }
}

fn scheduled_call(walker: &mut Walker, call: &Call) {
    let name = format!("job_{}", call.node.line());
    let job = walker.facts.resource(
        NodeKind::CronJob,
        &format!("cron::{name}"),
        &name,
        call.node.lines(),
        &[("trigger", "cron")],
    );
    if let Some((_, function)) = call.keyword("func").or(call.positional(0)) {
        walker.facts.site(job, SiteKind::From(EdgeKind::Handles), function, call.node.line());
    }
}

pub fn messaging_decorator(walker: &mut Walker, handler: DefId, node: Node, decorator: &Decorator) {
    let mentions = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    let is_task = decorator.path.ends_with(".task") || decorator.path == "shared_task";
    let is_scheduled =
        mentions(decorator.node.text(), &["crontab", "periodic_task", "scheduled_task", "scheduled_job"]);
    let is_consumer = mentions(decorator.name(), &["consumer", "subscribe", "receiver", "message_handler"]);
    let roles = [
        (NodeKind::MessageConsumer, "consumer", is_consumer || is_task),
        (NodeKind::CronJob, "cron", is_scheduled || decorator.path.ends_with(".task") && decorator.call.is_some()),
    ];
    let name = node.field_text("name");
    for (kind, section, _) in roles.into_iter().filter(|(_, _, applies)| *applies) {
        let details = [("handler", name), ("decorator", decorator.path)];
        let resource = walker.facts.resource(kind, &format!("{section}::{name}"), name, node.lines(), &details);
        walker.facts.edge(handler, EdgeKind::Handles, resource, decorator.node.line());
    }
    if let Some(task) = decorator.call.as_ref().and_then(|call| call.literal(usize::MAX, &["name"])).filter(|_| is_task)
    {
        walker.facts.party(handler, decorator.node.line(), ContractKind::Task, Party::Provides, task);
    } else if is_task {
        // Celery puts the module before it, which the linker leaves off.
        walker.facts.party(handler, decorator.node.line(), ContractKind::Task, Party::Provides, name);
    }
    if let Some(call) = decorator.call.as_ref().filter(|_| is_consumer) {
        link_topics(walker, handler, EdgeKind::SubscribesTo, call);
    }
}
