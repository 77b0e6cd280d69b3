"""Takes Tencent's Python SDK through every action that it shares with Casement: flows.py sync|async HOST:PORT.

The user `ada` of the credential `acme` must have one conversation: a turn that opened a View, then one that failed.
"""

import asyncio
import inspect
import json
import sys
import time
import warnings
from unittest import TestCase, mock

from tencentcloud.adp.v20260520 import adp_client, adp_client_async, models
from tencentcloud.common.credential import Credential
from tencentcloud.common.exception import TencentCloudSDKException
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile

# Importing the SDK silences its own warnings, whatever `-W` says, so this must come after.
warnings.simplefilter("error")

MODE, ENDPOINT = sys.argv[1:]
WHO = {"Type": 5, "AppKey": "acme-app", "UserId": "ada"}
equal = TestCase().assertEqual


async def call(action, fields, secret=("acme", "acme-secret"), method="POST", unsigned=False):
    profile = ClientProfile(httpProfile=HttpProfile(protocol="http", endpoint=ENDPOINT, reqMethod=method))
    profile.unsignedPayload = unsigned
    client = {"sync": adp_client, "async": adp_client_async}[MODE].AdpClient(Credential(*secret), "", profile)
    request = getattr(models, f"{action}Request")()
    for name, value in fields.items():
        # Our own fields have no property, and go where the SDK keeps the value of one.
        setattr(request, name if hasattr(request, name) else f"_{name}", value)
    reply = getattr(client, action)(request)
    if inspect.isawaitable(reply):
        async with client:
            return await reply
    return reply


async def refused(code, *arguments, **options):
    with TestCase().assertRaises(TencentCloudSDKException) as caught:
        await call(*arguments, **options)
    equal(caught.exception.code, code)
    assert caught.exception.message and caught.exception.requestId


def twins(model, one, other):
    """The SDK warns when a deprecated twin is read as a property, so they are compared as JSON."""
    fields = json.loads(model.to_json_string())
    assert fields[one] and fields[one] == fields[other]


async def history():
    listed = await call("DescribeConversationList", {**WHO, "Keyword": "待办", "Offset": 0, "Limit": 5})
    equal((listed.TotalCount, listed.ConversationList[0].Title), ("1", "查看待办"))
    twins(listed, "Conversations", "ConversationList")
    conversation = {"ConversationId": listed.ConversationList[0].ConversationId}
    reset = await call("ResetConversation", {**WHO, **conversation})
    page = await call("DescribeConversationMessageList", {**conversation, "RecordId": "", "Limit": 50})
    equal([message.Type for message in page.MessageList], ["question", "tool_call", "reply", "question"])
    twins(page, "Messages", "MessageList")
    equal((page.HasMoreBefore, page.HasMoreAfter), (False, False))
    equal((reset.ResetThroughRecordId, page.ResetInfo.ResetTime), (page.LastRecordId, reset.ResetTime))
    equal(page.RecordSummaryList[-1].ErrorInfo.Code, "FailedOperation")
    twins(page.MessageList[1], "ContentList", "Contents")

    # This also shows that a warning would have failed the calls above.
    with TestCase().assertRaisesRegex((UserWarning, TencentCloudSDKException), "ToolCall"):
        await call("DescribeConversationMessageList", {**conversation, "Extended": True})
    return page.MessageList[1].Contents[0].McpApp


async def view(app):
    equal(json.loads(app.ToolResult)["_meta"], {"viewUUID": "v1"})
    ids = {"ThreadId": app.ThreadId, "PluginId": app.PluginId}
    read = await call("ReadMCPResource", {**ids, "Uri": app.ResourceUri})
    equal(read.Contents[0].MimeType, "text/html;profile=mcp-app")
    equal(read.Contents[0].Text, "<!doctype html><p>待办</p>")
    equal(json.loads(read.ResourceMeta)["ui"]["csp"]["connectDomains"], ["https://api.example.com"])

    add = {**ids, "ToolName": "add_todo", "Arguments": json.dumps({"title": "写周报 😀"})}
    for unsigned in (False, True):
        result = json.loads((await call("CallMCPTool", add, unsigned=unsigned)).Result)
        equal(result["structuredContent"], {"title": "写周报 😀"})
    equal(json.loads((await call("CallMCPTool", {**ids, "ToolName": "fail"})).Result)["isError"], True)

    await refused("InvalidParameter", "CallMCPTool", {**add, "Arguments": "[]"})
    await refused("MissingParameter", "CallMCPTool", {**add, "ThreadId": None})
    await refused("ResourceNotFound", "CallMCPTool", add, secret=("globex", "globex-secret"))
    await refused("AuthFailure.SignatureFailure", "CallMCPTool", add, secret=("acme", "wrong"))
    await refused("AuthFailure.SecretIdNotFound", "CallMCPTool", add, secret=("nobody", "acme-secret"))
    await refused("InvalidParameter", "CallMCPTool", add, method="GET")
    with mock.patch("time.time", return_value=time.time() - 400):
        await refused("AuthFailure.SignatureExpire", "CallMCPTool", add)


async def conversations():
    conversation = {"ConversationId": (await call("CreateConversation", WHO)).ConversationId}
    await call("ModifyConversation", {**WHO, **conversation, "Title": "Crème"})
    described = await call("DescribeConversation", {**WHO, **conversation})
    equal((described.Title, described.Type, described.CreateTime.isdigit()), ("Crème", 5, True))
    await call("DeleteConversation", conversation)
    await refused("ResourceNotFound", "DescribeConversation", {**WHO, **conversation})
    await refused("InvalidAction", "CheckLabel", {})


async def plugins():
    summaries = await call("DescribePluginSummaryList", {"PageNumber": 0, "PageSize": 10})
    equal((summaries.TotalCount, summaries.PluginList[0].Statistics.ToolCount), (1, 3))
    plugin = (await call("DescribePlugin", {"PluginId": summaries.PluginList[0].PluginId})).Plugin
    ui = plugin.ToolList[0].ToolConfig.MCPToolConfig.Meta.Ui
    equal((ui.ResourceUri, ui.Visibility), ("ui://todo/list", ["model", "app"]))


async def main():
    await view(await history())
    await conversations()
    await plugins()
    print((await call("CreateWebSocketToken", WHO)).Token)


asyncio.run(main())
