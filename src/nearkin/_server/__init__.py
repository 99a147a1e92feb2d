"""The labelling page: a thin layer over `Workbench`, on Starlette and Uvicorn."""

from nearkin._server.running import Server

__all__ = ["Server"]
