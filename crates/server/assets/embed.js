import{S as c,j as a,k as b}from"./static/chunk-QIA562V3.js";export{a as CasementError,b as Client,c as prepare};
