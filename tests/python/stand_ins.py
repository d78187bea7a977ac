"""Small servers on 127.0.0.1 that speak enough of SQS and Pub/Sub for their real client libraries."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


class Queue:
    """Leases its oldest visible messages. A group with a message out on lease yields nothing."""

    def __init__(self, lease):
        self.lease = lease
        self.messages = {}
        self.lock = threading.Lock()
        self.numbers = count()

    def add(self, body, group):
        with self.lock:
            number = str(next(self.numbers))
            self.messages[number] = {"body": body, "group": group, "hidden_until": 0}
            return number

    def take(self, limit):
        with self.lock:
            now = time.monotonic()
            blocked = {one["group"] for one in self.messages.values() if one["group"] and one["hidden_until"] > now}
            free = [
                (number, one)
                for number, one in self.messages.items()
                if one["hidden_until"] <= now and one["group"] not in blocked
            ][:limit]
            for _, one in free:
                one["hidden_until"] = now + self.lease
            return free

    def remove(self, number):
        with self.lock:
            self.messages.pop(number, None)


class Service:
    """What a test may look at and arrange."""

    def __init__(self):
        self.queues = {"someone-elses": Queue(30)}
        self.calls = []
        self.before = {}  # By action: a function of the request, which may raise RefusalError or wait.
        self.is_closing = threading.Event()

    def note(self, action, request):
        self.calls.append((action, request))
        self.before.get(action, lambda request: None)(request)

    def requests(self, action):
        return [request for name, request in self.calls if name == action]


class RefusalError(Exception):
    pass


def _answer_sqs(service, action, request):
    service.note(action, request)
    name = request.get("QueueName") or request["QueueUrl"].rpartition("/")[2]
    if action == "CreateQueue":
        service.queues[name] = Queue(int(request["Attributes"]["VisibilityTimeout"]))
    if name not in service.queues:
        raise RefusalError("QueueDoesNotExist", "no such queue")
    queue = service.queues[name]
    if action == "SendMessage":
        return {"MessageId": queue.add(request["MessageBody"], request.get("MessageGroupId"))}
    if action == "ReceiveMessage":
        while not (taken := queue.take(request["MaxNumberOfMessages"])) and name in service.queues:
            if service.is_closing.wait(0.01):
                break
        return {"Messages": [{"ReceiptHandle": number, "Body": one["body"]} for number, one in taken]}
    if action == "DeleteMessage":
        queue.remove(request["ReceiptHandle"])
    if action == "DeleteQueue":
        del service.queues[name]
    return {"QueueUrl": f"{service.endpoint}/000000000000/{name}"}


@contextmanager
def sqs():
    service = Service()

    class Requests(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                self.reply(200, _answer_sqs(service, self.headers["X-Amz-Target"].partition(".")[2], request))
            except RefusalError as refusal:
                self.reply(400, {"__type": f"com.amazonaws.sqs#{refusal.args[0]}", "message": refusal.args[1]})

        def do_GET(self):
            service.note("metadata", self.path)
            self.reply(404, {})

        def do_PUT(self):
            self.do_GET()

        def reply(self, status, content):
            body = json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        server.handle_error = lambda *_: None  # Killed consumers break their connections.
        service.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield service
        finally:
            service.is_closing.set()
            server.shutdown()


@contextmanager
def pubsub():
    import grpc
    from google import pubsub_v1 as api

    service = Service()
    service.topics = {"someone-elses"}

    def queue_of(path):
        return service.queues[path.rpartition("/")[2]]

    def create_topic(request):
        service.topics.add(request.name)
        return request

    def create_subscription(request):
        service.queues[request.name.rpartition("/")[2]] = Queue(request.ack_deadline_seconds)
        return request

    def publish(request):
        numbers = [queue_of(request.topic).add(one.data, one.ordering_key) for one in request.messages]
        return api.PublishResponse(message_ids=numbers)

    def acknowledge(request):
        for number in request.ack_ids:
            queue_of(request.subscription).remove(number)

    def delete_subscription(request):
        del service.queues[request.subscription.rpartition("/")[2]]

    def stream(requests, context):
        queue = queue_of(next(requests).subscription)
        while context.is_active() and not service.is_closing.wait(0.01):
            for number, one in queue.take(1):
                message = {"message_id": number, "data": one["body"], "ordering_key": one["group"]}
                yield api.StreamingPullResponse(received_messages=[{"ack_id": number, "message": message}])

    def serialize(reply):
        return b"" if reply is None else type(reply).serialize(reply)

    def unary(action, kind, answer):
        def call(request, context):
            try:
                service.note(action, request)
                return answer(request)
            except KeyError:
                context.abort(grpc.StatusCode.NOT_FOUND, "not found")
            except RefusalError as refusal:
                context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal.args[1])

        return action, grpc.unary_unary_rpc_method_handler(call, kind.deserialize, serialize)

    methods = dict(
        [
            unary("CreateTopic", api.Topic, create_topic),
            unary("DeleteTopic", api.DeleteTopicRequest, lambda request: service.topics.remove(request.topic)),
            unary("Publish", api.PublishRequest, publish),
            unary("CreateSubscription", api.Subscription, create_subscription),
            unary("DeleteSubscription", api.DeleteSubscriptionRequest, delete_subscription),
            unary("Acknowledge", api.AcknowledgeRequest, acknowledge),
            unary("ModifyAckDeadline", api.ModifyAckDeadlineRequest, lambda request: None),
        ],
        StreamingPull=grpc.stream_stream_rpc_method_handler(stream, api.StreamingPullRequest.deserialize, serialize),
    )
    names = ("google.pubsub.v1.Publisher", "google.pubsub.v1.Subscriber")
    server = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(name, methods) for name in names])
    service.endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield service
    finally:
        service.is_closing.set()
        server.stop(0).wait()
