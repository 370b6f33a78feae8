"""Stores and recalls a note with the official Python SDK. It takes a URL or a command."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    if sys.argv[1].startswith("http://"):
        server = sys.argv[1]
    for mode in ["legacy", "auto"]:
        async with Client(server, mode=mode) as client:
            tools = await client.list_tools()
            assert "add_memory" in [tool.name for tool in tools.tools]
            note = f"the {mode} client keeps its logs for a week"
            await client.call_tool("add_memory", {"content": note, "tags": [mode]})
            found = await client.call_tool(
                "query_memories", {"query": "retention", "tags": [mode]}
            )
            refused = await client.call_tool("get_memory", {"id": "m0"})
            assert refused.is_error
            print(
                client.protocol_version,
                found.structured_content["results"][0]["content"],
            )


asyncio.run(main())
