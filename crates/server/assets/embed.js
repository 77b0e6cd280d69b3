import{I as c,j as a,k as b}from"./static/chunk-JWGHF6JM.js";export{a as CasementError,b as Client,c as prepare};
