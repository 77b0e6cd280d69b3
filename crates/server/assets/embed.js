import{S as c,j as a,k as b}from"./static/chunk-FB2XIGUT.js";export{a as CasementError,b as Client,c as prepare};
