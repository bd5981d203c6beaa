"""What the test servers need a client for: conda-forge's MongoDB comes without a shell."""

import sys
import time

from bson import json_util
from pymongo import MongoClient
from pymongo.errors import OperationFailure

ALREADY_INITIALIZED, UNAUTHORIZED = 23, 13


def connect(port):
    return MongoClient("localhost", int(port), directConnection=True)


def wait_for_primary(ports):
    members = {port: connect(port) for port in ports}
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        states = {port: member.admin.command("hello") for port, member in members.items()}
        if all(state["isWritablePrimary"] or state["secondary"] for state in states.values()):
            for port, state in states.items():
                if state["isWritablePrimary"]:
                    return port
        time.sleep(0.1)
    sys.exit(f"no primary with all its members among {ports}")


def initiate(name, *ports):
    """Makes a replica set, unless it is one, and waits for it."""
    members = [{"_id": at, "host": f"localhost:{port}"} for at, port in enumerate(ports)]
    quick = {"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 500}
    try:
        connect(ports[0]).admin.command(
            "replSetInitiate", {"_id": name, "members": members, "settings": quick}
        )
    except OperationFailure as error:
        if error.code not in (ALREADY_INITIALIZED, UNAUTHORIZED):
            raise
    wait_for_primary(ports)


def primary(*ports):
    print(wait_for_primary(ports))


def add_users(port, password):
    try:
        connect(port).admin.command("createUser", "rainband", pwd=password, roles=["root"])
    except OperationFailure as error:
        # Only the first user can be made without logging in.
        if error.code == UNAUTHORIZED:
            return
        raise
    root = MongoClient("localhost", int(port), username="rainband", password=password)
    writer = [{"role": "readWrite", "db": "tests"}]
    root["$external"].command("createUser", "CN=certified", roles=writer)


def add_shard(router, name, port):
    connect(router).admin.command("addShard", f"{name}/localhost:{port}", name=name)


def command(url, text):
    print(json_util.dumps(MongoClient(url).get_database().command(json_util.loads(text))))


def drop(database, port):
    connect(port).drop_database(database)


globals()[sys.argv[1]](*sys.argv[2:])
