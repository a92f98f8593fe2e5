"""The Engine, and the stages that a photo passes through, a module each.

read -> locate -> fit -> retarget -> render -> compose
"""
